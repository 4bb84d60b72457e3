// Package feishu_test runs Lark's official SDK against the fake, so that the fake
// is more than the adapter's own idea of the platform.
package feishu_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	lark "github.com/larksuite/oapi-sdk-go/v3"
	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/larksuite/oapi-sdk-go/v3/core/httpserverext"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"
	im "github.com/larksuite/oapi-sdk-go/v3/service/im/v1"
	"github.com/larksuite/oapi-sdk-go/v3/ws"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const card = `{"schema":"2.0","config":{"update_multi":true},"body":{"elements":[{"tag":"markdown","content":"May I"},
	{"tag":"button","text":{"tag":"plain_text","content":"Allow"},"behaviors":[{"type":"callback","value":{"command":"/approve"}}]}]}}`

func start(t *testing.T, options feishu.Options) (context.Context, *feishu.Server) {
	s := feishu.Start(options)
	t.Cleanup(s.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func next[T any](ctx context.Context, t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-ctx.Done():
		t.Fatal("the SDK's handler was not called")
	}
	return value
}

// bot is the SDK's dispatcher. It fails its first message, which must come again.
type bot struct {
	*dispatcher.EventDispatcher
	failed   atomic.Bool
	messages chan *im.P2MessageReceiveV1Data
	presses  chan *callback.CardActionTriggerRequest
}

func newBot(token, encryptKey string) *bot {
	b := &bot{messages: make(chan *im.P2MessageReceiveV1Data, 8), presses: make(chan *callback.CardActionTriggerRequest, 8)}
	b.EventDispatcher = dispatcher.NewEventDispatcher(token, encryptKey).
		OnP2MessageReceiveV1(func(_ context.Context, e *im.P2MessageReceiveV1) error {
			if !b.failed.Swap(true) {
				return errors.New("not now")
			}
			b.messages <- e.Event
			return nil
		}).
		OnP2CardActionTrigger(func(_ context.Context, e *callback.CardActionTriggerEvent) (*callback.CardActionTriggerResponse, error) {
			b.presses <- e.Event
			return &callback.CardActionTriggerResponse{}, nil
		})
	return b
}

func (b *bot) hears(ctx context.Context, t *testing.T, s *feishu.Server) {
	in := s.Thread(1, 8)
	id := s.Say(fake.Inbound{From: s.User(1), In: in, Text: "你好", Mention: true})
	got := next(ctx, t, b.messages)
	m := got.Message
	equal(t,
		[...]string{*m.MessageId, *m.ChatId, *m.ThreadId, *m.ChatType, *m.Content, *m.Mentions[0].Id.OpenId, *got.Sender.SenderId.OpenId},
		[...]string{string(id), string(in.Chat), string(in.Thread), "group", `{"text":"@_user_1 你好"}`, feishu.OpenID, string(s.User(1).ID)})
	must(t, s.AwaitAck(ctx, id))

	id = s.Press(s.User(2), fake.Message{ID: "om_card", In: in, Source: card}, chat.Button{Label: "Allow"})
	press := next(ctx, t, b.presses)
	equal(t,
		[...]any{press.Action.Value["command"], press.Operator.OpenID, press.Context.OpenMessageID, press.Context.OpenChatID},
		[...]any{"/approve", string(s.User(2).ID), "om_card", string(in.Chat)})
	must(t, s.AwaitAck(ctx, id))
}

// The SDK loses parts of an event that arrive together, so they are spaced out here.
func TestSocket(t *testing.T) {
	ctx, s := start(t, feishu.Options{FrameSize: 300, FrameGap: 200 * time.Millisecond})
	b := newBot("", "")
	go socketClient(s, s.AppSecret, b).Start(ctx) //nolint:errcheck // it ends with ctx
	b.hears(ctx, t, s)
	if s.Pings() == 0 {
		t.Error("the SDK's ping was not understood")
	}
}

func TestSocketRefusals(t *testing.T) {
	ctx, s := start(t, feishu.Options{})
	s.Crowded.Store(true)
	for secret, want := range map[string]int{"wrong": 1000040345, s.AppSecret: ws.AuthFailed} {
		err := socketClient(s, secret, newBot("", "")).Start(ctx)
		if final, ok := errors.AsType[*ws.ClientError](err); !ok || final.Code != want {
			t.Errorf("got %v, want the final error %d", err, want)
		}
	}
}

func socketClient(s *feishu.Server, secret string, b *bot) *ws.Client {
	return ws.NewClient(feishu.AppID, secret, ws.WithDomain(s.URL()), ws.WithEventHandler(b.EventDispatcher), ws.WithLogLevel(larkcore.LogLevelError))
}

func TestWebhook(t *testing.T) {
	ctx, s := start(t, feishu.Options{Webhook: true})
	b := newBot(s.VerificationToken, s.EncryptKey)
	listener, err := net.Listen("tcp", s.WebhookAddress())
	must(t, err)
	defer listener.Close()
	go http.Serve(listener, http.HandlerFunc(httpserverext.NewEventHandlerFunc(b.EventDispatcher))) //nolint:errcheck // it ends with the listener
	must(t, s.Challenge(ctx))
	b.hears(ctx, t, s)
}

// TestREST is one test, because the SDK's token cache is the whole process's.
func TestREST(t *testing.T) {
	ctx, s := start(t, feishu.Options{})
	client := lark.NewClient(feishu.AppID, s.AppSecret, lark.WithOpenBaseUrl(s.URL()))
	t.Run("messages", func(t *testing.T) { messages(ctx, t, s, client.Im.V1) })
	t.Run("files", func(t *testing.T) { files(ctx, t, s, client.Im.V1) })
}

func send(ctx context.Context, t *testing.T, api *im.V1, to fake.User, kind, content, key string) string {
	t.Helper()
	body := im.NewCreateMessageReqBodyBuilder().ReceiveId(string(to.ID)).MsgType(kind).Content(content).Uuid(key).Build()
	sent, err := api.Message.Create(ctx, im.NewCreateMessageReqBuilder().ReceiveIdType("open_id").Body(body).Build())
	must(t, err)
	equal(t, sent.Code, 0)
	return *sent.Data.MessageId
}

func messages(ctx context.Context, t *testing.T, s *feishu.Server, api *im.V1) {
	id := send(ctx, t, api, s.User(1), "interactive", card, "key")
	equal(t, send(ctx, t, api, s.User(1), "interactive", card, "key"), id)

	patched, err := api.Message.Patch(ctx, im.NewPatchMessageReqBuilder().MessageId(id).Body(im.NewPatchMessageReqBodyBuilder().Content(card).Build()).Build())
	must(t, err)
	equal(t, patched.Code, 0)
	equal(t, s.Messages(s.Direct(1))[0].Edits, 1)

	got, err := api.Message.Get(ctx, im.NewGetMessageReqBuilder().MessageId(id).CardMsgContentType("user_card_content").Build())
	must(t, err)
	equal(t, [...]string{*got.Data.Items[0].Body.Content, *got.Data.Items[0].Sender.Id}, [...]string{card, feishu.AppID})

	thread := s.Thread(1, 8)
	asked := string(s.Say(fake.Inbound{From: s.User(1), In: thread, Text: "hello"}))
	listed, err := api.Message.List(ctx, im.NewListMessageReqBuilder().ContainerIdType("thread").ContainerId(string(thread.Thread)).Build())
	must(t, err)
	equal(t, *listed.Data.Items[0].MessageId, asked)

	replyTo := func(id string) int {
		body := im.NewReplyMessageReqBodyBuilder().MsgType("text").Content(`{"text":"hi"}`).ReplyInThread(true).Build()
		replied, err := api.Message.Reply(ctx, im.NewReplyMessageReqBuilder().MessageId(id).Body(body).Build())
		must(t, err)
		return replied.Code
	}
	equal(t, replyTo(asked), 0)
	equal(t, s.Messages(thread)[0].Text, "hi")

	deleted, err := api.Message.Delete(ctx, im.NewDeleteMessageReqBuilder().MessageId(id).Build())
	must(t, err)
	equal(t, deleted.Code, 0)
	equal(t, replyTo(id), 230011)
}

func files(ctx context.Context, t *testing.T, s *feishu.Server, api *im.V1) {
	const png = "\x89PNG\r\n\x1a\npixels"
	image, err := api.Image.Create(ctx, im.NewCreateImageReqBuilder().Body(
		im.NewCreateImageReqBodyBuilder().ImageType("message").Image(bytes.NewBufferString(png)).Build()).Build())
	must(t, err)
	equal(t, image.Code, 0)
	send(ctx, t, api, s.User(2), "image", feishu.Fields{"image_key": *image.Data.ImageKey}.String(), "image")

	file, err := api.File.Create(ctx, im.NewCreateFileReqBuilder().Body(
		im.NewCreateFileReqBodyBuilder().FileType("stream").FileName("报告.txt").File(bytes.NewBufferString("report")).Build()).Build())
	must(t, err)
	equal(t, file.Code, 0)
	send(ctx, t, api, s.User(2), "file", feishu.Fields{"file_key": *file.Data.FileKey}.String(), "file")
	shown := s.Messages(s.Direct(2))
	equal(t, [...]string{string(shown[0].File.Data), shown[1].File.Name, string(shown[1].File.Data)}, [...]string{png, "报告.txt", "report"})

	in := s.Address(2, "")
	in.Files = []fake.File{{Name: "log.txt", Data: []byte("lines")}}
	said, _ := s.Event(s.Say(in))
	resource, err := api.MessageResource.Get(ctx, im.NewGetMessageResourceReqBuilder().MessageId(string(said.ID)).FileKey(said.Files[0].Ref).Type("file").Build())
	must(t, err)
	equal(t, resource.Code, 0)
	data, err := io.ReadAll(resource.File)
	must(t, err)
	equal(t, string(data), "lines")
}
