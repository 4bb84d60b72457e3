// Package dingtalk_test runs DingTalk's own Stream SDK against the fake, so that the
// fake is not only our own reading of the protocol.
package dingtalk_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/open-dingtalk/dingtalk-stream-sdk-go/card"
	"github.com/open-dingtalk/dingtalk-stream-sdk-go/chatbot"
	"github.com/open-dingtalk/dingtalk-stream-sdk-go/client"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/dingtalk"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func sdk(s *dingtalk.Server, secret string) *client.StreamClient {
	return client.NewStreamClient(
		client.WithAppCredential(client.NewAppCredentialConfig(dingtalk.ClientID, secret)),
		client.WithOpenApiHost(s.URL()), client.WithAutoReconnect(false),
	)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWrongSecret(t *testing.T) {
	s := dingtalk.Start(dingtalk.Options{})
	defer s.Close()
	if err := sdk(s, "wrong").Start(t.Context()); err == nil || !strings.Contains(err.Error(), "authFailed") {
		t.Errorf("got %v", err)
	}
}

// connect starts the SDK with the handlers that register adds. Each test gives it one
// frame, because it writes its acknowledgements concurrently and without a lock. The
// server ends with the process, because the SDK can panic when its socket closes.
func connect(t *testing.T, register func(*client.StreamClient)) (context.Context, *dingtalk.Server) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	s := dingtalk.Start(dingtalk.Options{})
	stream := sdk(s, s.ClientSecret)
	register(stream)
	must(t, stream.Start(ctx))
	return ctx, s
}

func TestPing(t *testing.T) {
	ctx, s := connect(t, func(*client.StreamClient) {})
	must(t, s.AwaitAck(ctx, s.Ping()))
}

func TestMessageAndReplies(t *testing.T) {
	messages := make(chan *chatbot.BotCallbackDataModel, 1)
	ctx, s := connect(t, func(stream *client.StreamClient) {
		stream.RegisterChatBotCallbackRouter(func(_ context.Context, m *chatbot.BotCallbackDataModel) ([]byte, error) {
			messages <- m
			return nil, nil
		})
	})
	user, group := s.User(1), s.Group(1)
	id := s.Say(fake.Inbound{From: user, In: group, Text: "你好", Mention: true})
	must(t, s.AwaitAck(ctx, id))
	m := <-messages
	if m.MsgId != string(id) || m.Text.Content != " 你好" || m.SenderStaffId != string(user.ID) || m.SenderNick != user.Name ||
		m.ConversationId != string(group.Chat) || m.ConversationType != "2" || !m.IsInAtList || m.ChatbotUserId != dingtalk.BotUserID ||
		m.SessionWebhookExpiredTime <= m.CreateAt {
		t.Errorf("the SDK read %+v", m)
	}

	replier := chatbot.NewChatbotReplier()
	must(t, replier.SimpleReplyText(ctx, m.SessionWebhook, []byte("**plain**")))
	must(t, replier.SimpleReplyMarkdown(ctx, m.SessionWebhook, []byte("title"), []byte("**bold**")))
	if shown := s.Messages(group); len(shown) != 2 || shown[0].Text != "**plain**" || shown[1].Text != "bold" {
		t.Errorf("the group shows %+v", shown)
	}
}

func TestCardCallback(t *testing.T) {
	presses := make(chan *card.CardRequest, 1)
	ctx, s := connect(t, func(stream *client.StreamClient) {
		stream.RegisterCardCallbackRouter(func(_ context.Context, press *card.CardRequest) (*card.CardResponse, error) {
			presses <- press
			return &card.CardResponse{}, nil
		})
	})
	user, group := s.User(1), s.Group(1)
	must(t, s.AwaitAck(ctx, s.Press(user, fake.Message{ID: "card1", In: group}, chat.Button{Command: "/approve k3x9qd"})))
	press := <-presses
	if actions := press.CardActionData.CardPrivateData.ActionIdList; press.OutTrackId != "card1" || press.UserId != string(user.ID) ||
		len(actions) != 1 || actions[0] != "/approve k3x9qd" {
		t.Errorf("the SDK read %+v", press)
	}
}
