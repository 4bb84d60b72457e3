// Package slack_test runs slack-go against the fake, so that the fake is not only
// our own reading of the protocol.
package slack_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	sdk "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/slack"
	"github.com/chanfleet/chanfleet/worker/chat"
)

type rig struct {
	*testing.T
	ctx    context.Context
	server *slack.Server
	api    *sdk.Client
}

func start(t *testing.T) rig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	s := slack.Start(slack.Options{})
	t.Cleanup(func() { cancel(); s.Close() })
	return rig{t, ctx, s, sdk.New(s.BotToken, sdk.OptionAppLevelToken(s.AppToken), sdk.OptionAPIURL(s.URL()+"/api/"))}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// next acknowledges and returns the next envelope's data.
func next[Data any](r rig, socket *socketmode.Client) Data {
	r.Helper()
	for {
		select {
		case <-r.ctx.Done():
			r.Fatal("no envelope came")
		case event := <-socket.Events:
			if event.Type == socketmode.EventTypeErrorBadMessage {
				r.Fatalf("slack-go cannot read %+v", event.Data)
			}
			if data, ok := event.Data.(Data); ok {
				_ = socket.Ack(*event.Request) // The test waits for the acknowledgement at the fake.
				return data
			}
		}
	}
}

func TestSocketMode(t *testing.T) {
	r := start(t)
	s, socket := r.server, socketmode.New(r.api)
	go func() { _ = socket.RunContext(r.ctx) }()

	in := s.Thread(1, 8)
	file := fake.File{Name: "a.txt", MIME: "text/plain", Data: []byte("abc")}
	id := s.Say(fake.Inbound{From: s.User(1), In: in, Text: "a < b", Mention: true, Files: []fake.File{file}})
	m := next[slackevents.EventsAPIEvent](r, socket).InnerEvent.Data.(*slackevents.MessageEvent)
	if m.Text != "<@UBOT> a &lt; b" || m.User != "U1" || m.Channel != "C1" || m.TimeStamp != string(id) || m.ThreadTimeStamp != string(in.Thread) {
		t.Errorf("the message is %+v", m)
	}
	if again := next[slackevents.EventsAPIEvent](r, socket).InnerEvent.Data.(*slackevents.AppMentionEvent); again.TimeStamp != m.TimeStamp {
		t.Errorf("the mention is %+v", again)
	}
	r.must(s.AwaitAck(r.ctx, id))

	info, _, _, err := r.api.GetFileInfoContext(r.ctx, m.Message.Files[0].ID, 0, 0)
	r.must(err)
	var data bytes.Buffer
	if r.must(r.api.GetFileContext(r.ctx, info.URLPrivate, &data)); data.String() != "abc" {
		t.Errorf("downloaded %q", data.String())
	}

	s.Disconnect("refresh_requested")
	id = s.Press(s.User(2), fake.Message{ID: "1.000001", In: in}, chat.Button{Command: "/approve"})
	press := next[sdk.InteractionCallback](r, socket)
	if press.ActionCallback.BlockActions[0].Value != "/approve" || press.User.ID != "U2" || press.Channel.ID != "C1" || press.Message.ThreadTimestamp != string(in.Thread) {
		t.Errorf("the press is %+v", press)
	}
	r.must(s.AwaitAck(r.ctx, id))
}

func TestMessages(t *testing.T) {
	r := start(t)
	s := r.server
	me, err := r.api.AuthTestContext(r.ctx)
	r.must(err)
	user, err := r.api.GetUserInfoContext(r.ctx, "U1")
	r.must(err)
	direct, _, _, err := r.api.OpenConversationContext(r.ctx, &sdk.OpenConversationParameters{Users: []string{user.ID}})
	if r.must(err); me.UserID != slack.BotUserID || user.RealName != s.User(1).Name {
		t.Errorf("the bot is %+v, the user %+v", me, user)
	}

	_, ts, err := r.api.PostMessageContext(r.ctx, direct.ID,
		sdk.MsgOptionMetadata(sdk.SlackMetadata{EventType: "part", EventPayload: map[string]any{"key": "K1"}}),
		sdk.MsgOptionDisableLinkUnfurl(), sdk.MsgOptionDisableMediaUnfurl(),
		sdk.MsgOptionBlocks(
			sdk.NewSectionBlock(sdk.NewTextBlockObject(sdk.MarkdownType, "*May* I", false, true), nil, nil),
			sdk.NewActionBlock("", sdk.NewButtonBlockElement("0", "/approve", sdk.NewTextBlockObject(sdk.PlainTextType, "Allow", false, false))),
		))
	r.must(err)
	if shown := s.Messages(s.Direct(1))[0]; shown.Text != "May I" || !slices.Equal(shown.Buttons, []chat.Button{{Label: "Allow", Command: "/approve"}}) || s.Unfurls.Load() != 0 {
		t.Errorf("the chat shows %+v", shown)
	}
	_, _, _, err = r.api.UpdateMessageContext(r.ctx, direct.ID, ts, sdk.MsgOptionText("done", false))
	r.must(err)
	history, err := r.api.GetConversationHistoryContext(r.ctx, &sdk.GetConversationHistoryParameters{ChannelID: direct.ID, IncludeAllMetadata: true})
	if r.must(err); history.Messages[0].Text != "done" || history.Messages[0].Metadata.EventPayload["key"] != "K1" {
		t.Errorf("the history is %+v", history.Messages)
	}
	_, _, err = r.api.DeleteMessageContext(r.ctx, direct.ID, ts)
	r.must(err)

	_, err = r.api.UploadFileContext(r.ctx, sdk.UploadFileParameters{Channel: direct.ID, Filename: "a.txt", FileSize: 3, Content: "abc"})
	r.must(err)
	if shown := s.Messages(s.Direct(1)); len(shown) != 1 || string(shown[0].File.Data) != "abc" {
		t.Errorf("the chat shows %+v", shown)
	}
}

func TestErrors(t *testing.T) {
	r := start(t)
	r.server.Inject(fake.Fault{Kind: fake.RateLimit, Wait: 2 * time.Second, Times: 1})
	r.server.Inject(fake.Fault{Kind: fake.Revoked})
	_, _, err := r.api.PostMessageContext(r.ctx, "C1", sdk.MsgOptionText("hi", false))
	if limited, ok := errors.AsType[*sdk.RateLimitedError](err); !ok || limited.RetryAfter != 2*time.Second {
		t.Errorf("a rate limit gives %v", err)
	}
	if err := socketmode.New(r.api).RunContext(r.ctx); err == nil || err.Error() != "token_revoked" {
		t.Errorf("a revoked token gives %v", err)
	}
}
