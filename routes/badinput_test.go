package routes

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
)

func TestBadInputIsRefusedAndChangesNothing(t *testing.T) {
	r := newRig(t)
	r.run("ops", "side")
	before := r.send("GET /workspace/channel", "").body
	revision := `"expectedRevision":"` + must(r.client.Workspace("").Channels(r.ctx)).Revision + `"`
	notification := func(text, kind, target string) string {
		return `{"text":"` + text + `","delivery":{"kind":"` + kind + `","target":{` + target + `}}}`
	}
	const (
		selection = "PUT /workspace/channel"
		notify    = "POST /workspace/notify"
		target    = `"channelName":"ops","type":"user","id":"1"`
		approvals = "DELETE /workspace/channels/ops/pairing-approvals"
	)
	for _, c := range []struct {
		route, body string
		status      int
		code        api.Code
	}{
		{"GET /nothing", "", 404, ""},
		{"POST /workspace/channel", "", 405, ""},
		{selection, `{"selection":`, 400, ""},
		{selection, `{"selection":{"mode":"all"}} {}`, 400, ""},
		{selection, `{"a":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + `}`, 400, ""},
		{selection, `{"a":"` + strings.Repeat("x", 1<<20) + `"}`, 413, api.CodeBodyTooLarge},
		{selection, ``, 400, api.CodeInvalidSelection},
		{selection, `[]`, 400, api.CodeInvalidSelection},
		{selection, `{"selection":null}`, 400, api.CodeInvalidSelection},
		{selection, `{"selection":{"mode":"some"}}`, 400, api.CodeInvalidSelection},
		{selection, `{"selection":{"mode":"names","names":[]}}`, 400, api.CodeInvalidSelection},
		{selection, `{"selection":{"mode":"names","names":"ops"}}`, 400, api.CodeInvalidSelection},
		{selection, `{"selection":{"mode":"names","names":["ops","all"]}}`, 400, api.CodeInvalidSelection},
		{selection, `{"selection":{"mode":"names","names":["` + botToken + `"]}}`, 400, api.CodeChannelWorkspaceMismatch},
		{"DELETE /workspace/channel", `{"names":["ops"]}`, 400, api.CodeInvalidRequest},
		{"POST /workspace/channel/reload", `{`, 400, ""},

		{"GET /workspaces/0123456789abcdef/channels", "", 400, api.CodeWorkspaceMismatch},
		{"GET /workspaces//channels", "", 400, api.CodeWorkspaceMismatch},
		{"GET /workspaces/" + url.PathEscape(r.roots[2]) + "/channels", "", 403, api.CodeUntrustedWorkspace},

		{notify, notification(" ", "channel", target), 400, api.CodeDeliveryInvalid},
		{notify, notification("hi", "mail", target), 400, api.CodeDeliveryInvalid},
		{notify, notification("hi", "channel", target+`,"extra":1`), 400, api.CodeDeliveryInvalid},
		{notify, notification("hi", "channel", `"channelName":"ops","type":"room","id":"1"`), 400, api.CodeDeliveryInvalid},
		{notify, notification("hi", "channel", `"channelName":"ops","type":"user"`), 400, api.CodeDeliveryInvalid},
		{notify, notification("hi", "channel", `"channelName":"revoked","type":"user","id":"1"`), 503, api.CodeWorkerUnavailable},
		{notify, notification("hi", "channel", `"channelName":"side","type":"user","id":"1"`), 503, api.CodeWorkerUnavailable},

		{"GET /workspace/channel/observed-contacts?freshWithinSeconds=0", "", 400, api.CodeInvalidFreshness},
		{"GET /workspace/channel/observed-contacts?freshWithinSeconds=31536001", "", 400, api.CodeInvalidFreshness},
		{"GET /workspace/channel/observed-contacts?freshWithinSeconds=week", "", 400, api.CodeInvalidFreshness},
		{"DELETE /workspace/channel/outbox/all", "", 400, api.CodeInvalidRequest},
		{"POST /daemon/turns/ops/none/stop", "", 404, api.CodeTurnNotFound},

		{"PUT /workspace/channels/all", `{` + revision + `,"config":{"type":"web"}}`, 400, api.CodeInvalidInstanceName},
		{"POST /workspace/channels/a%0Ab/start", "", 400, api.CodeInvalidInstanceName},
		{"PUT /workspace/channels/new", `{"config":{"type":"web"}}`, 400, api.CodeInvalidManagement},
		{"PUT /workspace/channels/new", `{` + revision + `,"config":null}`, 400, api.CodeInvalidManagement},
		{"PUT /workspace/channels/ops", `{` + revision + `,"config":{"type":"telegram"},"secret":{}}`, 400, api.CodeInvalidManagement},
		{"PUT /workspace/channels/new", `{"expectedRevision":"old","config":{"type":"web"}}`, 409, api.CodeSettingsConflict},
		{"PUT /workspace/channels/new", `{` + revision + `,"config":{"type":"telegram","token":"4:canary"}}`, 400, api.CodeSettingsInvalidSecret},
		{"PUT /workspace/channels/new", `{` + revision + `,"config":{"type":"pigeon"}}`, 400, api.CodeSettingsInvalidConfig},
		{"PUT /workspace/channels/ops", `{` + revision + `,"config":{"type":"telegram","senderPolicy":"all"}}`, 400, api.CodeSettingsInvalidConfig},
		{"DELETE /workspace/channels/ops", `{}`, 400, api.CodeInvalidManagement},
		{"DELETE /workspace/channels/none", `{` + revision + `}`, 404, api.CodeInstanceNotFound},
		{"PUT /workspace/channels/ops/startup", `{` + revision + `}`, 400, api.CodeInvalidManagement},
		{"POST /workspace/channels/side/stop", "", 404, api.CodeInstanceNotFound},
		{"POST /workspace/channels/revoked/restart", "", 409, api.CodeWorkerNotEnabled},

		{"GET /workspace/channels/side/pairing-requests", "", 404, api.CodeInstanceNotFound},
		{"GET /workspace/channels/revoked/pairing-requests", "", 409, api.CodePairingNotEnabled},
		{"POST /workspace/channels/ops/pairing-requests/approve", `{"code":""}`, 400, api.CodeInvalidManagement},
		{approvals, `{}`, 400, api.CodeInvalidManagement},
		{approvals, `{"senderId":"1","groupId":"2"}`, 400, api.CodeInvalidManagement},

		{"POST /session", `{"sessionScope":"own"}`, 400, api.CodeInvalidRequest},
		{"POST /session", `{"approvalMode":"always"}`, 400, api.CodeInvalidRequest},
		{"POST /session", `{"cwd":"/nowhere"}`, 400, api.CodeWorkspaceMismatch},
		{"POST /session", `{"cwd":"` + r.roots[2] + `"}`, 403, api.CodeUntrustedWorkspace},
		{"POST /session/none/prompt", `{}`, 404, api.CodeSessionNotFound},
		{"GET /session/none/events", "", 404, api.CodeSessionNotFound},
		{"POST /permission/none", `{"outcome":{"outcome":"selected"}}`, 400, api.CodeInvalidRequest},
		{"POST /permission/none", `{"outcome":{"outcome":"cancelled"}}`, 404, api.CodePermissionNotFound},

		{"GET /chat/ops/", "", 404, ""},
		{"GET /chat/my%20page/", "", 503, api.CodeWorkerUnavailable},
	} {
		got := r.send(c.route, c.body)
		got.route += " " + c.body[:min(len(c.body), 120)]
		got.refused(c.status, c.code)
	}
	r.send("DELETE /workspace/channel", "", api.HeaderClientID, "nobody").refused(400, api.CodeInvalidClientID)

	r.send("GET /workspace/channel", "").want(200, before)
	if file := string(must(os.ReadFile(r.settingsFile(0)))); file != primarySettings {
		t.Errorf("the settings changed: %s", file)
	}
	if calls, open := r.workers.requests(), r.agents.Sessions().List(); len(calls)+len(open) > 0 {
		t.Errorf("workers got %v, and %d sessions are open", calls, len(open))
	}
}
