// Package discord_test runs discordgo against the fake, so that the fake is not only
// our own reading of the protocol.
package discord_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/discord"
	"github.com/chanfleet/chanfleet/worker/chat"
)

type rig struct {
	*testing.T
	ctx    context.Context
	server *discord.Server
	bot    *discordgo.Session
}

// toHost sends every request to the fake, since the library's addresses are global.
type toHost string

func (host toHost) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", string(host)
	return http.DefaultTransport.RoundTrip(r)
}

func start(t *testing.T) rig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	s := discord.Start(discord.Options{})
	bot, err := discordgo.New("Bot " + s.Token)
	r := rig{t, ctx, s, bot}
	r.must(err)
	t.Cleanup(func() { cancel(); _ = bot.Close(); s.Close() })
	bot.Client.Transport = toHost(strings.TrimPrefix(s.URL(), "http://"))
	bot.Identify.Intents = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages | discordgo.IntentMessageContent
	bot.SyncEvents, bot.ShouldRetryOnRateLimit, bot.ShouldReconnectOnError = true, false, false
	return r
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// watch returns a function that waits for the next event of a type.
func watch[Event any](r rig) func() Event {
	events := make(chan Event, 16)
	r.bot.AddHandler(func(_ *discordgo.Session, event any) {
		if wanted, ok := event.(Event); ok {
			events <- wanted
		}
	})
	return func() (event Event) {
		r.Helper()
		select {
		case event = <-events:
		case <-r.ctx.Done():
			r.Fatalf("no %T came", event)
		}
		return event
	}
}

func TestGateway(t *testing.T) {
	r := start(t)
	s, message, press := r.server, watch[*discordgo.MessageCreate](r), watch[*discordgo.InteractionCreate](r)
	dropped := watch[*discordgo.Disconnect](r)
	r.must(r.bot.Open())

	in := s.Thread(1, 8)
	id := s.Say(fake.Inbound{From: s.User(1), In: in, Text: "hi", Mention: true, Files: []fake.File{{Name: "a.txt", Data: []byte("abc")}}})
	m := message()
	if m.ContentWithMentionsReplaced() != "@demo hi" || m.Author.ID != string(s.User(1).ID) || m.GuildID != discord.GuildID || m.Attachments[0].Size != 3 {
		t.Errorf("the message is %+v", m.Message)
	}
	thread, err := r.bot.Channel(m.ChannelID)
	if r.must(err); !thread.IsThread() || thread.ParentID != string(in.Chat) {
		t.Errorf("its channel is %+v", thread)
	}
	r.must(s.AwaitAck(r.ctx, id))

	s.DropLinks()
	dropped()
	id = s.Press(s.User(2), fake.Message{ID: "5", In: in}, chat.Button{Command: "/approve"})
	r.must(r.bot.Open())
	p := press()
	if p.MessageComponentData().CustomID != "/approve" || p.Member.User.ID != string(s.User(2).ID) || s.Identifies() != 1 {
		t.Errorf("the press is %+v, in session %d", p.Interaction, s.Identifies())
	}
	r.must(r.bot.InteractionRespond(p.Interaction, &discordgo.InteractionResponse{Type: discordgo.InteractionResponseDeferredMessageUpdate}))
	if !s.Answered(id) {
		t.Error("the press counts as unanswered")
	}
}

func TestMessages(t *testing.T) {
	r := start(t)
	s := r.server
	direct, err := r.bot.UserChannelCreate(string(s.User(1).ID))
	r.must(err)
	r.must(r.bot.ChannelTyping(direct.ID))
	sent, err := r.bot.ChannelMessageSendComplex(direct.ID, &discordgo.MessageSend{
		Content: "**May** I", AllowedMentions: &discordgo.MessageAllowedMentions{},
		Flags: discordgo.MessageFlagsSuppressEmbeds | discordgo.MessageFlagsSuppressNotifications,
		Files: []*discordgo.File{{Name: "a.txt", Reader: strings.NewReader("abc")}},
		Components: []discordgo.MessageComponent{
			discordgo.ActionsRow{Components: []discordgo.MessageComponent{discordgo.Button{Label: "Allow", CustomID: "/approve"}}},
		},
	})
	r.must(err)
	shown := s.Messages(s.Direct(1))[0]
	if shown.Text != "May I" || !shown.Silent || string(shown.File.Data) != "abc" || s.Pings.Load()+s.Unfurls.Load() != 0 ||
		!slices.Equal(shown.Buttons, []chat.Button{{Label: "Allow", Command: "/approve"}}) {
		t.Errorf("the chat shows %+v", shown)
	}
	edited, err := r.bot.ChannelMessageEdit(direct.ID, sent.ID, "done")
	if r.must(err); edited.Content != "done" {
		t.Errorf("the edit gives %+v", edited)
	}
	r.must(r.bot.ChannelMessageDelete(direct.ID, sent.ID))
	if gone, ok := errors.AsType[*discordgo.RESTError](r.bot.ChannelMessageDelete(direct.ID, sent.ID)); !ok || gone.Message.Code != discordgo.ErrCodeUnknownMessage {
		t.Errorf("a second delete gives %v", gone)
	}
}

func TestErrors(t *testing.T) {
	r := start(t)
	channel := string(r.server.Group(1).Chat)
	_, err := r.bot.ChannelMessageSend(channel, strings.Repeat("a", 2001))
	if long, ok := errors.AsType[*discordgo.RESTError](err); !ok || long.Message.Code != discordgo.ErrCodeInvalidFormBody {
		t.Errorf("a long text gives %v", err)
	}
	r.server.Inject(fake.Fault{Kind: fake.RateLimit, Wait: 1500 * time.Millisecond, Times: 1})
	_, err = r.bot.ChannelMessageSend(channel, "hi")
	if limited, ok := errors.AsType[*discordgo.RateLimitError](err); !ok || limited.RetryAfter != 1500*time.Millisecond {
		t.Errorf("a rate limit gives %v", err)
	}
	r.bot.Identify.Intents |= discordgo.IntentGuildPresences
	if err := r.bot.Open(); err == nil || !strings.Contains(err.Error(), "4014") {
		t.Errorf("an intent that is not granted gives %v", err)
	}
}
