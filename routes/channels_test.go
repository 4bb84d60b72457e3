package routes

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
)

const plainHook = `{"eventType":"ci","targetRef":"me","title":"Failed","summary":"Twice","payload":{ "run": 7 }}`

func (r *rig) hook(secret string) answer {
	r.t.Helper()
	return r.send("POST /channels/ops/webhooks/ci", plainHook, "Authorization", "", api.HeaderWebhookSecret, secret)
}

func (r *rig) wantCall(want proto.Message) {
	r.t.Helper()
	if calls := r.workers.requests(); !slices.ContainsFunc(calls, func(got proto.Message) bool { return proto.Equal(got, want) }) {
		r.t.Errorf("want the call %v among %v", want, calls)
	}
}

func TestWebhooksFollowTheCommittedSelection(t *testing.T) {
	r := newRig(t)
	stopped := r.hook(hookSecret)
	r.run("ops")
	r.hook("wrong").want(http.StatusUnauthorized, stopped.body)
	r.hook(hookSecret).want(http.StatusAccepted, `{"accepted":true}`)
	r.wantCall(&workerpb.WebhookTask{
		Channel: "ops", Source: "ci", Sender: "webhook:ci", Target: &workerpb.Target{Chat: "42"},
		DeliveryId: r.workers.requests()[0].(*workerpb.WebhookTask).GetDeliveryId(),
		EventType:  "ci", Title: "Failed", Summary: "Twice", Payload: `{"run":7}`,
	})

	r.write(r.settingsFile(0), strings.Replace(primarySettings, hookSecret, "the-next-secret", 1))
	r.send("PUT /workspace/channel", `{"selection":{"mode":"names","names":["revoked"]}}`).refused(http.StatusBadGateway, api.CodeStartFailed)
	r.hook("the-next-secret").refused(http.StatusUnauthorized, "")
	r.hook(hookSecret).want(http.StatusAccepted)
	must(r.client.Reload(r.ctx))
	r.hook(hookSecret).refused(http.StatusUnauthorized, "")
	r.hook("the-next-secret").want(http.StatusAccepted)
}

func TestAWebhookOutlivesTheWorkerThatItWasSentTo(t *testing.T) {
	r := newRig(t)
	r.run("ops")
	var once sync.Once
	r.workers.on(func(string, proto.Message) (_ proto.Message, err error) {
		once.Do(func() {
			must(r.fleet.Reload(r.ctx))
			err = status.Error(codes.Unavailable, "the connection closed")
		})
		return nil, err
	})
	r.hook(hookSecret).want(http.StatusAccepted)
	r.hook(hookSecret).want(http.StatusAccepted)
	var ids []string
	for _, call := range r.workers.requests() {
		ids = append(ids, call.(*workerpb.WebhookTask).GetDeliveryId())
	}
	if len(ids) != 3 || ids[0] == "" || ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("want one ID twice and then another, got %q", ids)
	}
}

func TestAWorkersRefusalGetsTheRoutesCode(t *testing.T) {
	r := newRig(t)
	r.run("ops")
	const (
		hook   = "POST /channels/ops/webhooks/ci"
		notify = "POST /workspace/notify"
		text   = `{"text":"hi","delivery":{"kind":"channel","target":{"channelName":"ops","type":"user","id":"1"}}}`
	)
	for _, c := range []struct {
		route, body string
		refusal     codes.Code
		status      int
		code        api.Code
	}{
		{hook, plainHook, codes.InvalidArgument, 400, api.CodeWebhookInvalidTask},
		{hook, plainHook, codes.FailedPrecondition, 409, api.CodeWebhookTargetUnavailable},
		{hook, plainHook, codes.ResourceExhausted, 503, api.CodeWebhookQueueFull},
		{hook, plainHook, codes.Unavailable, 503, api.CodeWorkerUnavailable},
		{hook, plainHook, codes.DeadlineExceeded, 504, api.CodeWebhookTimeout},
		{hook, plainHook, codes.Internal, 500, api.CodeWebhookFailed},
		{notify, text, codes.PermissionDenied, 502, api.CodeDeliveryRejected},
		{notify, text, codes.ResourceExhausted, 503, api.CodeDeliveryQueueFull},
		{notify, text, codes.Unavailable, 503, api.CodeWorkerUnavailable},
		{notify, text, codes.DeadlineExceeded, 504, api.CodeDeliveryTimeout},
		{notify, text, codes.Internal, 502, api.CodeDeliveryFailed},
		{"POST /workspace/channels/ops/pairing-requests/approve", `{"code":"A"}`, codes.NotFound, 404, api.CodePairingRequestNotFound},
		{"DELETE /workspace/channels/ops/pairing-approvals", `{"groupId":"1"}`, codes.NotFound, 404, api.CodePairingApprovalNotFound},
		{"POST /workspace/channel/outbox/1/retry", "", codes.NotFound, 404, api.CodeReplyNotFound},
		{"GET /workspace/channel/outbox", "", codes.Internal, 500, api.CodeInternal},
	} {
		r.workers.on(func(string, proto.Message) (proto.Message, error) {
			return nil, status.Error(c.refusal, "POST /bot"+botToken+"/sendMessage")
		})
		got := r.send(c.route, c.body, api.HeaderWebhookSecret, hookSecret)
		if got.refused(c.status, c.code); c.refusal != codes.NotFound {
			got.want(c.status, "/bot[redacted]/")
		}
	}
}

func TestNotifyByWorkspaceIDAndPath(t *testing.T) {
	r := newRig(t)
	r.run("ops", "side")
	r.workers.reply(workerpb.Worker_Notify_FullMethodName, &workerpb.Notified{Id: 5, Delivered: true}, nil)
	for _, workspace := range []string{home.WorkspaceID(r.roots[1]), r.roots[1]} {
		target := api.DeliveryTarget{ChannelName: "side", Type: api.TargetChat, ID: "-1", ThreadID: "3"}
		same(t, must(r.client.Workspace(workspace).Notify(r.ctx, target, "hi")), `{"delivered":true,"deliveryId":"5"}`)
	}
	r.wantCall(&workerpb.Notification{Channel: "side", Text: "hi", Target: &workerpb.Target{Chat: "-1", Thread: "3", Group: true}})

	r.workers.reply(workerpb.Worker_Notify_FullMethodName, &workerpb.Notified{Id: 6}, nil)
	r.send("POST /workspace/notify", `{"text":"hi","delivery":{"kind":"channel","target":{"channelName":"ops","type":"user","id":"1"}}}`).
		want(http.StatusAccepted, `{"delivered":false,"deliveryId":"6"}`)
}

func second(n int64) int64 { return n * 1000 }

func TestContactsAreGroupedLatestFirst(t *testing.T) {
	r := newRig(t)
	r.send("GET /workspace/channel/observed-contacts", "").want(http.StatusOK, `{"users":[],"groups":[]}`)
	r.workers.reply(workerpb.Admin_ListContacts_FullMethodName, &workerpb.ContactList{Contacts: []*workerpb.Contact{
		{Channel: "ops", Target: &workerpb.Target{Chat: "g", Group: true}, ChatName: "Old", Sender: "1", SenderName: "one", Seen: second(1)},
		{Channel: "ops", Target: &workerpb.Target{Chat: "g", Group: true, Thread: "t"}, ChatName: "Team", Sender: "1", SenderName: "One", Seen: second(2)},
		{Channel: "ops", Target: &workerpb.Target{Chat: "d"}, Sender: "2", Seen: second(3)},
	}}, nil)
	const at, one = `"lastObservedAt":"1970-01-01T00:00:0`, `"users":[{"id":"1","label":"One","lastObservedAt":"1970-01-01T00:00:02Z"}]`
	same(t, must(r.client.Workspace("").Contacts(r.ctx, time.Hour)), `{
		"users": [{"channelName":"ops","id":"2","label":"2",`+at+`3Z"}],
		"groups": [{"channelName":"ops","id":"g","label":"Team",`+at+`2Z",`+one+`,"topics":[{"id":"t","label":"t",`+at+`2Z",`+one+`}]}]}`)
	if age := time.Since(time.UnixMilli(r.workers.requests()[1].(*workerpb.ContactQuery).GetSince())); age < time.Hour || age > 2*time.Hour {
		t.Errorf("asked for %s", age)
	}
}

func TestPairingAndTheOutboxNeedNoRunningChannel(t *testing.T) {
	r := newRig(t)
	var methods []string
	request := &workerpb.PairingRequest{Code: "ABCD2345", Sender: "1", SenderName: "One", Subject: "g", SubjectName: "Team", Group: true, Created: second(2)}
	r.workers.on(func(method string, _ proto.Message) (proto.Message, error) {
		methods = append(methods, method)
		return map[string]proto.Message{
			workerpb.Admin_ApprovePairing_FullMethodName: request,
			workerpb.Admin_GetPairing_FullMethodName:     &workerpb.Pairing{Senders: []string{"9"}},
			workerpb.Admin_ListOutbox_FullMethodName: &workerpb.ReplyList{Replies: []*workerpb.Reply{
				{Id: 4, Channel: "ops", Target: &workerpb.Target{Chat: "1"}, State: "failed", Error: botToken, Parts: 2, Sent: 1, Created: second(0)},
			}},
		}[method], nil
	})
	primary := r.client.Workspace("")
	ops := primary.Channel("ops")
	same(t, must(ops.ApprovePairing(r.ctx, " ABCD2345\n")), `{"approved":{"senderId":"1","senderName":"One",
		"subject":{"type":"group","id":"g","name":"Team"},"code":"ABCD2345","createdAt":2000},"requests":[]}`)
	r.wantCall(&workerpb.PairingApproval{Channel: "ops", Code: "ABCD2345"})
	same(t, must(ops.RevokePairing(r.ctx, api.PairingRevocation{GroupID: "g"})), `{"revoked":"g","senderIds":["9"],"groupIds":[]}`)
	r.wantCall(&workerpb.PairingRevocation{Channel: "ops", Subject: "g", Group: true})
	same(t, []any{must(ops.PairingRequests(r.ctx)), must(ops.PairingApprovals(r.ctx))}, `[[], {"senderIds":["9"],"groupIds":[]}]`)

	same(t, must(primary.Outbox(r.ctx)),
		`[{"id":4,"channelName":"ops","chatId":"1","state":"failed","error":"[redacted]","parts":2,"sent":1,"createdAt":"1970-01-01T00:00:00Z"}]`)
	r.ok(primary.RetryReply(r.ctx, 4))
	r.ok(primary.DropReply(r.ctx, 4))
	r.wantCall(&workerpb.ReplyID{Id: 4})
	same(t, methods[len(methods)-2:], `["/chanfleet.worker.Admin/RetryReply", "/chanfleet.worker.Admin/DropReply"]`)
}

func TestAChannelFromCreationToRemoval(t *testing.T) {
	r := newRig(t)
	primary := r.client.Workspace("")
	bot := primary.Channel("new bot")
	r.send("GET /workspace/channels", "").want(http.StatusOK, `"token":{"present":true,"source":"literal"}`)
	saved := must(bot.Save(r.ctx, api.Upsert{
		ExpectedRevision: must(primary.Channels(r.ctx)).Revision, Config: json.RawMessage(`{"type":"telegram"}`),
		Secrets: map[string]api.SecretUpdate{"token": {Operation: api.SecretReplace, Value: "444:new-canary"}},
	}))
	same(t, []any{saved.Instance.Config, saved.Instance.Secrets["token"].Present, saved.Instance.Runtime}, `[{"type":"telegram"}, true, {"state":"stopped"}]`)
	if !must(bot.SetStartup(r.ctx, saved.Snapshot.Revision, true)).Instance.StartsWithServe {
		t.Error("the channel does not start with serve")
	}
	same(t, must(bot.Start(r.ctx)).Instance.Runtime, `{"state":"connected"}`)
	same(t, must(primary.Channel("revoked").Start(r.ctx)).Instance.Runtime, `{"state":"error","lastError":"the token was refused"}`)
	same(t, must(primary.Channel("revoked").Stop(r.ctx)).Instance.Runtime, `{"state":"stopped"}`)

	before := r.workers.latest()
	restarted := must(bot.Restart(r.ctx))
	if r.workers.latest() == before {
		t.Error("the restart kept the worker")
	}
	if _, left := must(bot.Delete(r.ctx, restarted.Snapshot.Revision)).Snapshot.Instances["new bot"]; left || must(r.client.State(r.ctx)).Enabled {
		t.Error("the channel is still there")
	}
	if file := string(must(os.ReadFile(r.settingsFile(0)))); !strings.Contains(file, "// The team's bots.") {
		t.Errorf("the comment is gone: %s", file)
	}
}

func TestChannelTypesComeFromTheCatalog(t *testing.T) {
	r := newRig(t)
	types := must(r.client.Workspace("").ChannelTypes(r.ctx))
	if len(types) != len(catalog.Types()) {
		t.Fatalf("%d types", len(types))
	}
	fields := map[string]api.Field{}
	for _, described := range types {
		for _, field := range described.Fields {
			fields[described.Type+"."+field.Key] = field
			if !slices.Contains([]string{"string", "secret", "boolean", "number", "enum", "string-list", "record", "object"}, field.Kind) {
				t.Errorf("%s of %s has the kind %q, which clients do not know", field.Key, described.Type, field.Kind)
			}
		}
	}
	own, shared := fields["telegram.token"], fields["web.senderPolicy"]
	same(t, []any{own.Kind, own.Required, own.Shared, shared.Kind, shared.Default, shared.Shared, len(shared.Options)},
		`["secret", true, false, "enum", "open", true, 3]`)
}
