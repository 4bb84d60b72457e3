package discord_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/discord"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/discord"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: discord.NewTimed, Start: func() fake.Platform { return api.Start(api.Options{}) }})
}

func rig(t *testing.T, options api.Options) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	return adaptertest.NewRig(t, discord.NewTimed, server), server
}

func TestMentionsGoByDiscordsLists(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	users := api.Fields{"mentions": []api.Fields{{"id": api.BotID}, {"id": "77", "username": "ada"}}}
	for _, c := range []struct {
		said, want string
		fields     api.Fields
		mentioned  bool
	}{
		{"ask <@77> <@!900> now", "ask @ada now", users, true},
		{"<@&901> /status", "/status", api.Fields{"mention_roles": []string{api.RoleID}}, true},
		{"<@&55> lunch", "<@&55> lunch", api.Fields{"mention_roles": []string{"55"}}, false},
		{"@everyone lunch", "@everyone lunch", api.Fields{"mention_everyone": true}, false},
		{"`<@900>`", "`<@900>`", nil, false},
	} {
		s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "a new thread's name"}, api.Fields{"type": 18})
		s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1), Text: c.said}, c.fields)
		if got := r.Next(); got.Text != c.want || got.Mentioned != c.mentioned || got.ChatName != "#team" {
			t.Errorf("%q arrived as %+v", c.said, got)
		}
	}
}

func TestThreadKeepsItsParentThroughAFailedLookUp(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Other, Times: 1})
	in := s.Thread(1, 8)
	if got := r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "hi", Mention: true}).Reply; got.Chat != s.Group(1).Chat || got.Thread != in.Thread {
		t.Errorf("a message in %+v is answered at %+v", in, got)
	}
}

func TestNothingPingsOrUnfurls(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	preview := r.Deliver(to, in, chat.Part{Text: "working", Preview: true})
	r.Must(r.Adapter.(chat.Editor).Edit(r.Ctx, to, preview.ID, chat.Part{Text: "@everyone https://example.com"}))
	r.Must(r.Upload(to, fake.File{Name: "a.txt", Data: []byte("a")}))
	if s.Pings.Load() != 0 || s.Unfurls.Load() != 0 || !preview.Silent {
		t.Errorf("%d pings, %d unfurls, preview silent: %v", s.Pings.Load(), s.Unfurls.Load(), preview.Silent)
	}
}

func TestGroupAnswerIsAReplyWhereItMayBe(t *testing.T) {
	for name, options := range map[string]api.Options{"allowed": {}, "no history": {NoHistory: true}} {
		t.Run(name, func(t *testing.T) {
			r, s := rig(t, options)
			r.Start()
			asked := r.Hear(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "hi", Mention: true})
			if shown := r.Deliver(asked.Reply, s.Group(1), chat.Part{Text: "answer"}); (shown.ReplyTo == asked.ID) == options.NoHistory {
				t.Errorf("the answer replies to %q", shown.ReplyTo)
			}
		})
	}
}

func TestWorksWithoutMessageContent(t *testing.T) {
	r, s := rig(t, api.Options{NoMessageContent: true})
	r.Start()
	s.Say(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "among others"})
	if got := r.Hear(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "for the bot", Mention: true}); got.Text != "for the bot" {
		t.Errorf("received %+v", got)
	}
}

func TestForwardIsMarkedAndWebhookABot(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.SayWith(s.Address(1, ""), api.Fields{"webhook_id": "5", "message_snapshots": []api.Fields{{"message": api.Fields{"content": "it broke"}}}})
	if got := r.Next(); len(got.Forwarded) != 1 || got.Forwarded[0].Text != "it broke" || !got.Sender.Bot {
		t.Errorf("received %+v", got)
	}
}

func TestPressIsAnswered(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	var many []chat.Button
	for i := range 30 {
		many = append(many, chat.Button{Label: strings.Repeat("é", 90), Command: "/use " + strings.Repeat("a", i+1)})
	}
	shown := r.Deliver(to, in, chat.Part{Text: "choose", Buttons: many})
	id := s.Press(s.User(1), shown, shown.Buttons[24])
	if got := r.Next(); got.Text != many[24].Command || !got.Reply.SamePlace(to) {
		t.Errorf("the press arrived as %+v", got)
	}
	for !s.Answered(id) {
		r.Must(r.Ctx.Err())
		time.Sleep(time.Millisecond)
	}
}

func TestLastSessionsOfTheDayAreSpared(t *testing.T) {
	r, s := rig(t, api.Options{SessionsUsed: 995})
	r.Build()
	_, err := r.Adapter.Connect(r.Ctx)
	r.Must(err)
	if got := r.WantFault(r.Adapter.Receive(r.Ctx, r.Inbox), chat.Limited); got.Wait != time.Hour || s.Identifies() != 0 {
		t.Errorf("waits %v after %d sessions", got.Wait, s.Identifies())
	}
}

func TestFloodControlStatesItsWait(t *testing.T) {
	r, _ := rig(t, api.Options{FloodControl: true})
	to, _ := r.Open()
	var err error
	for err == nil {
		_, err = r.Send(to, chat.Part{Text: "again"})
	}
	if got := r.WantFault(err, chat.Limited); got.Wait <= 0 || got.Wait > 5*time.Second {
		t.Errorf("waits %v", got.Wait)
	}
}

func TestTargetMustBeAnID(t *testing.T) {
	r, _ := rig(t, api.Options{})
	r.Start()
	_, err := r.Send(chat.Target{Chat: "#general", Group: true}, chat.Part{Text: "hi"})
	if got := r.WantFault(err, chat.Refused); !strings.Contains(got.Error(), "is a number") {
		t.Errorf("the error is %q", got.Error())
	}
}

func TestReplyHandsOverAPersonsFileButNotTheBots(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	for author, want := range map[string]int{"77": 1, api.BotID: 0} {
		earlier := api.Fields{"author": api.Fields{"id": author}, "attachments": []api.Fields{{"filename": "log.txt"}}}
		s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "read this", Mention: true}, api.Fields{"type": 19, "referenced_message": earlier})
		if got := r.Next(); len(got.Attachments) != want || want == 1 && got.Attachments[0].Name != "log.txt" {
			t.Errorf("a reply to the file of %v arrived as %+v", author, got)
		}
	}
}

func TestRoleMentionWithoutMessageContentIsExplained(t *testing.T) {
	r, s := rig(t, api.Options{NoMessageContent: true})
	r.Language = "zh-CN"
	r.Start()
	s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "<@&901> hi"}, api.Fields{"mention_roles": []string{api.RoleID}})
	if got := r.Next(); !got.Mentioned || len(got.Unread) != 1 || !strings.Contains(got.Unread[0], "身份组") {
		t.Errorf("received %+v", got)
	}
}

func TestQuotedEmbedIsRead(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	alert := api.Fields{"id": "5", "author": api.Fields{"id": "77"}, "embeds": []api.Fields{{
		"title": "Build failed", "url": "https://example.com/7", "description": "main", "fields": []api.Fields{{"name": "Step", "value": "lint"}},
	}}}
	s.SayWith(s.Address(1, "why?"), api.Fields{"type": 19, "referenced_message": alert})
	if got := r.Next().Quote; got == nil || got.Text != "Build failed\nmain\nStep: lint\nhttps://example.com/7" {
		t.Errorf("the quote is %+v", got)
	}
}

func TestLinkPreviewIsNoEdit(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Address(1, "see https://example.com")
	in.Replaces = r.Hear(in).ID
	s.SayWith(in, api.Fields{"edited_timestamp": nil, "embeds": []api.Fields{{"title": "Example"}}})
	if got := r.Hear(s.Address(1, "next")); got.Text != "next" {
		t.Errorf("received %+v", got)
	}
}
