package slack_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/slack"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/slack"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:          slack.NewTimed,
		Start:        func() fake.Platform { return api.Start(api.Options{}) },
		StartLimited: func() fake.Platform { return api.Start(api.Options{FloodControl: true}) },
	})
}

func rig(t *testing.T, options api.Options) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	return adaptertest.NewRig(t, slack.NewTimed, server), server
}

func TestTextArrivesAsTyped(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	for _, c := range []struct {
		sent, want string
		mentioned  bool
	}{
		{"a &lt;b&gt; &amp;amp; c", "a <b> &amp; c", false},
		{"&lt;@UBOT&gt; hi", "<@UBOT> hi", false},
		{"ask <@U7> <@UBOT|demo> in <#C1|ops>", "ask @U7 in #ops", true},
		{"<!here> <!subteam^S1|@ops> <@UBOT2>", "@here @ops @UBOT2", false},
		{"fix <http://main.py|main.py> for <mailto:a@b.c|a@b.c>", "fix main.py for a@b.c", false},
		{"<https://example.com/?a=1&amp;b=2> <https://example.com|this>", "https://example.com/?a=1&b=2 this (https://example.com)", false},
		{"!approve k3x9qd", "/approve k3x9qd", false},
		{" /status", "/status", false},
		{"<@UBOT>\u00a0!help", "/help", true},
		{"!!! help", "!!! help", false},
	} {
		s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1)}, api.Fields{"text": c.sent})
		if got := r.Next(); got.Text != c.want || got.Mentioned != c.mentioned || got.Sender.Name != "User1" || got.ChatName != "team" {
			t.Errorf("%q arrived as %+v", c.sent, got)
		}
	}
}

func TestNoticesAreAcknowledgedAndIgnored(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	for _, fields := range []api.Fields{
		{"subtype": "message_changed"}, {"subtype": "channel_join"}, {"type": "user_change", "user": api.Fields{"id": "U1"}},
	} {
		r.Must(s.AwaitAck(r.Ctx, s.SayWith(s.Address(1, "a notice"), fields)))
	}
	if got := r.Hear(s.Address(1, "hello")); got.Text != "hello" || strings.Contains(r.Logged(), "WARN") {
		t.Errorf("received %q", got.Text)
	}
}

func TestThreadBelowTheBotsMessageAddressesIt(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Group(1)
	in.Thread = chat.ThreadID(r.Deliver(chat.Target{Chat: in.Chat, Group: true}, in, chat.Part{Text: "build failed"}).ID)
	if got := r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "why?"}); !got.Mentioned || got.Reply.Thread != in.Thread {
		t.Errorf("received %+v", got)
	}
}

// configured is a platform whose channel has one setting changed.
type configured struct {
	fake.Platform
	key   string
	value any
}

func (c configured) Settings() map[string]any {
	settings := c.Platform.Settings()
	settings[c.key] = c.value
	return settings
}

func TestReplyInThread(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Platform = configured{s, "replyInThread", true}
	direct, _ := r.Open()
	got := r.Hear(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "hi", Mention: true})
	if got.Reply.Thread != chat.ThreadID(got.ID) || direct.Thread != "" {
		t.Errorf("answers go to %+v and %+v", got.Reply, direct)
	}
}

func TestWrongTokensAreNamed(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Platform = configured{s, "appToken", "xapp-old"}
	r.Build()
	_, err := r.Adapter.Connect(r.Ctx)
	if r.WantFault(err, chat.Unauthorized); !strings.Contains(err.Error(), `"appToken"`) {
		t.Errorf("the error is %q", err)
	}
	_, err = slack.New(chat.Config{Options: json.RawMessage(`{"botToken":"xapp-1","appToken":"xoxb-1"}`)})
	if err == nil || !strings.Contains(err.Error(), "xoxb-") {
		t.Errorf("swapped tokens give %v", err)
	}
}

func TestUnconfirmedPartIsLookedFor(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	for _, in := range []fake.Place{s.Direct(1), s.Thread(1, 8)} {
		to := chat.Target{Chat: in.Chat, Thread: in.Thread, Group: in.Group}
		for _, key := range []string{"K1", "K1", "K2"} {
			r.Deliver(to, in, chat.Part{Text: "answer", Key: key, Unconfirmed: true})
		}
		if got := s.Messages(in); len(got) != 2 {
			t.Errorf("%+v shows %d messages, want 2", in, len(got))
		}
	}
	if got := s.Unfurls.Load(); got != 0 {
		t.Errorf("%d messages could unfurl", got)
	}
}

func TestMissingScopesCostOnlyTheirFeature(t *testing.T) {
	r, s := rig(t, api.Options{Withheld: []string{"users:read", "channels:history", "files:read"}})
	r.Start()
	in := s.Address(1, "look")
	in.Files = []fake.File{{Name: "a.txt", Data: []byte("a")}}
	got := r.Hear(in)
	r.Deliver(got.Reply, in.In, chat.Part{Text: "answer", Unconfirmed: true})
	_, err := r.Adapter.(chat.Downloader).Download(r.Ctx, got.Attachments[0])
	if r.WantFault(err, chat.Refused); !strings.Contains(err.Error(), "files:read") {
		t.Errorf("the error is %q", err)
	}
}

func TestTokenStaysAtSlack(t *testing.T) {
	elsewhere := api.Start(api.Options{})
	t.Cleanup(elsewhere.Close)
	r, s := rig(t, api.Options{FileHost: elsewhere.URL()})
	r.Start()
	in := s.Address(1, "look")
	in.Files = []fake.File{{Name: "a.txt", Data: []byte("a")}}
	_, err := r.Adapter.(chat.Downloader).Download(r.Ctx, r.Hear(in).Attachments[0])
	if r.WantFault(err, chat.Refused); len(elsewhere.Peers()) > 0 {
		t.Error("another host was asked for the file")
	}
}

func TestOnlyARoutineDisconnectIsNoFailure(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.Disconnect("refresh_requested")
	r.Hear(s.Address(1, "on the next socket"))
	s.Disconnect("link_disabled")
	r.WantFault(r.Failure(), chat.Refused)
}

func TestFloodControlStatesItsWait(t *testing.T) {
	r, _ := rig(t, api.Options{FloodControl: true})
	to, _ := r.Open()
	var err error
	for err == nil {
		_, err = r.Send(to, chat.Part{Text: "again"})
	}
	if got := r.WantFault(err, chat.Limited); got.Wait.Seconds() != 1 {
		t.Errorf("waits %v", got.Wait)
	}
}

func TestFollowUpInTheBotsThreadNeedsNoMention(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Platform = configured{s, "replyInThread", true}
	r.Start()
	below := func(mention bool) fake.Place {
		in := s.Group(1)
		in.Thread = chat.ThreadID(r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "hi", Mention: mention}).ID)
		return in
	}
	ours, others := below(true), below(false)
	for range 2 {
		for in, want := range map[fake.Place]bool{ours: true, others: false} {
			if got := r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "and then?"}); got.Mentioned != want {
				t.Errorf("want Mentioned %v, received %+v", want, got)
			}
		}
		r.Stop() // A new adapter has to ask Slack.
		r.Start()
	}
	s.SayWith(fake.Inbound{From: s.User(1), In: ours}, api.Fields{"text": "<@U2> look at this"})
	if got := r.Next(); got.Mentioned {
		t.Errorf("a word to a colleague arrived as %+v", got)
	}
}

func TestMentionInAThreadBringsWhatTheAgentMissed(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Group(1)
	in.Thread = chat.ThreadID(r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "the deploy failed"}).ID)
	ask := func(want ...chat.Quote) {
		t.Helper()
		got := r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "summarise this thread", Mention: true})
		if !slices.Equal(got.Earlier, want) {
			t.Errorf("the earlier messages are %+v, want %+v", got.Earlier, want)
		}
		r.Deliver(got.Reply, in, chat.Part{Text: "summary"})
	}
	r.Hear(fake.Inbound{From: s.User(2), In: in, Text: "a < b"})
	ask(chat.Quote{Author: "User1", Text: "the deploy failed"}, chat.Quote{Author: "User2", Text: "a < b"})
	r.Hear(fake.Inbound{From: s.User(2), In: in, Text: "rolled back"})
	ask(chat.Quote{Author: "User2", Text: "rolled back"})
}

func TestPastedTableIsRead(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	var fields api.Fields
	r.Must(json.Unmarshal([]byte(`{"attachments":[{"id":1,"fallback":"[no preview available]","blocks":[{"type":"table","rows":[
		[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"Name"}]}]},{"type":"raw_text","text":"Sum"}],
		[{"type":"raw_text","text":"a|b"},{"type":"raw_number","value":12}]]}]}]}`), &fields))
	s.SayWith(s.Address(1, "add up"), fields)
	if got := r.Next(); got.Text != "add up\n\n| Name | Sum |\n|---|---|\n| a\\|b | 12 |" || got.Unread != nil {
		t.Errorf("received %+v", got)
	}
}

func TestLinkPreviewIsNoEdit(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Address(1, "see https://example.com")
	in.Replaces = r.Hear(in).ID
	s.SayWith(in, api.Fields{"attachments": []api.Fields{{"from_url": "https://example.com", "ts": 1700000000}}})
	if got := r.Hear(s.Address(1, "next")); got.Text != "next" {
		t.Errorf("received %+v", got)
	}
}

func TestFileKeptElsewhereArrivesAsItsLink(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	const want = "read this\nPlan (https://docs.example.com/plan)"
	files := []api.Fields{{"id": "F1", "name": "Plan", "is_external": true, "url_private": "https://docs.example.com/plan"}}
	in := s.Group(1)
	s.SayWith(fake.Inbound{From: s.User(2), In: in, Text: "read this"}, api.Fields{"files": files})
	first := r.Next()
	if first.Text != want || first.Attachments != nil {
		t.Errorf("a message arrived as %+v", first)
	}
	in.Thread = chat.ThreadID(first.ID)
	if got := r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "sum up", Mention: true}); len(got.Earlier) != 1 || got.Earlier[0].Text != want {
		t.Errorf("a thread's earlier messages arrived as %+v", got.Earlier)
	}
	s.SayWith(s.Address(1, ""), api.Fields{"attachments": []api.Fields{{"is_share": true, "author_id": "U2", "text": "read this", "files": files}}})
	if got := r.Next(); len(got.Forwarded) != 1 || got.Forwarded[0].Text != want || got.Text != "" {
		t.Errorf("a forward arrived as %+v", got)
	}
}

// An edit replaces the files of the message that waits, and is answered only if it is for the bot.
func TestEditInAThreadIsReadLikeItsMessage(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Platform = configured{s, "replyInThread", true}
	r.Start()
	in := s.Group(1)
	log := []fake.File{{Name: "build.log", Data: []byte("failed")}}
	in.Thread = chat.ThreadID(r.Hear(fake.Inbound{From: s.User(2), In: in, Text: "look", Files: log, Mention: true}).ID)
	for mention, files := range map[bool]int{true: 1, false: 0} {
		question := fake.Inbound{From: s.User(1), In: in, Text: "wy?", Mention: mention}
		original := r.Hear(question)
		question.Text, question.Replaces = "why?", original.ID
		got := r.Hear(question)
		if len(original.Attachments) != files || !slices.Equal(got.Attachments, original.Attachments) || !got.Mentioned || got.Replaces != original.ID {
			t.Errorf("an edit of %+v arrived as %+v", original, got)
		}
	}
}
