package telegram_test

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/telegram"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:          telegram.NewTimed,
		Start:        func() fake.Platform { return api.Start(api.Options{NeedsContact: true}) },
		StartLimited: func() fake.Platform { return api.Start(api.Options{GroupLimit: true}) },
	})
}

func rig(t *testing.T, options api.Options) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	r := adaptertest.NewRig(t, telegram.NewTimed, server)
	r.Timing.Poll = 0 // the real 50 seconds: nothing may wait for an empty poll
	return r, server
}

func TestMentionsGoByEntity(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	entity := func(e api.Fields) api.Fields { return api.Fields{"entities": []api.Fields{e}} }
	for _, c := range []struct {
		said, want string
		fields     api.Fields
		mentioned  bool
	}{
		{"🙂 @demo_bot hi", "🙂 hi", nil, true},
		{"hi @Demo_Bot", "hi", nil, true},
		{"@demo_bot2 hi", "@demo_bot2 hi", nil, false},
		{"/clear@demo_bot now", "/clear now", nil, true},
		{"/clear", "/clear", nil, false},
		{"@demo_bot", "`@demo_bot`", entity(api.Fields{"type": "code", "offset": 0, "length": 9}), false},
		{"Demo hi", "hi", entity(api.Fields{"type": "text_mention", "offset": 0, "length": 4, "user": api.Fields{"id": api.BotID}}), true},
		{"see this", "see this (https://example.com)", entity(api.Fields{"type": "text_link", "offset": 4, "length": 4, "url": "https://example.com"}), false},
		{"short", "short", entity(api.Fields{"type": "mention", "offset": 3, "length": 99}), false},
	} {
		s.Say(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "/clear@other_bot"})
		s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1)}, api.Fields{"forum_topic_created": api.Fields{"name": "New"}})
		s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1), Text: c.said}, c.fields)
		if got := r.Next(); got.Text != c.want || got.Mentioned != c.mentioned {
			t.Errorf("%q arrived as %q, mentioned %v", c.said, got.Text, got.Mentioned)
		}
	}
}

func TestGeneralTopicAndReplyChainsHaveNoThread(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	id := s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "hi"}, api.Fields{"message_thread_id": 77})
	if shown := r.Deliver(r.Next().Reply, s.Group(1), chat.Part{Text: "answer"}); shown.ReplyTo != id {
		t.Errorf("the answer replies to %q, want %q", shown.ReplyTo, id)
	}
	general := chat.Target{Chat: s.Group(1).Chat, Thread: "1", Group: true}
	if !r.Deliver(general, s.Group(1), chat.Part{Text: "working", Preview: true}).Silent {
		t.Error("a preview notified")
	}
}

func TestAlbumsAndCutTextsArePartial(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Address(1, "compare")
	in.Files = []fake.File{{MIME: "image/jpeg", Data: []byte("a")}, {MIME: "video/mp4", Data: make([]byte, 21<<20)}}
	photo, video := r.Hear(in), r.Next()
	if !photo.Partial || !video.Partial || photo.Text != "compare" || video.Attachments[0].Size != 21<<20 {
		t.Errorf("the album arrived as %+v and %+v", photo, video)
	}
	_, err := r.Adapter.(chat.Downloader).Download(r.Ctx, video.Attachments[0])
	r.WantFault(err, chat.Refused)
	if !r.Hear(s.Address(1, strings.Repeat("🙂", 2048))).Partial {
		t.Error("a text at the limit is not partial")
	}
}

func TestUploadKinds(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	for i, c := range []struct{ mime, data, kind string }{
		{"image/png", "\x89PNG\r\n\x1a\n", "photo"},
		{"image/png", "not an image", "document"},
		{"audio/ogg", "OggS", "voice"},
		{"video/mp4", "mp4", "video"},
	} {
		r.Must(r.Upload(to, fake.File{Name: "file", MIME: c.mime, Data: []byte(c.data)}))
		if got := s.Messages(in)[i].File.Ref; got != c.kind {
			t.Errorf("%s went as a %s, want a %s", c.mime, got, c.kind)
		}
	}
}

func TestMigration(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	old, next := s.Group(1), s.Group(2)
	s.Migrate(old, next)
	if got := r.Next(); got.MovedFrom != old.Chat || got.Reply.Chat != next.Chat {
		t.Errorf("the notice is %+v", got)
	}
	if got := r.Hear(s.Address(1, "after")); got.Text != "after" {
		t.Errorf("a second notice: %+v", got)
	}
	_, err := r.Send(chat.Target{Chat: old.Chat, Group: true}, chat.Part{Text: "answer"})
	if got := r.WantFault(err, chat.Moved).MovedTo; got != next.Chat {
		t.Errorf("moved to %s", got)
	}
}

func TestWebhookIsRemovedAndItsMessagesKept(t *testing.T) {
	r, s := rig(t, api.Options{})
	s.Webhook.Store(true)
	s.Say(s.Address(1, "pending"))
	r.Start()
	if got := r.Next(); got.Text != "pending" {
		t.Errorf("received %+v", got)
	}
}

func TestSecondPollerIsVisible(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	rival := adaptertest.NewRig(t, telegram.NewTimed, s)
	rival.Start()
	if err := r.WantFault(r.Failure(), chat.Passing); err.Code != "409" || !strings.Contains(err.Err.Error(), "another program") {
		t.Errorf("the conflict reads %q", err.Err)
	}
}

func TestPressIsAnsweredAndHasItsOwnID(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	shown := r.Deliver(to, in, chat.Part{Text: "May I", Buttons: []chat.Button{{Label: "Yes", Command: "/approve"}}})
	if s.Calls(fake.Other) != 0 {
		t.Error("the usual path makes extra calls")
	}
	s.Push(fake.Event{ID: to.ReplyTo, Inbound: s.Address(1, ""), Under: &shown, Button: shown.Buttons[0]})
	if got := r.Next(); !got.Pressed {
		t.Errorf("received %+v", got)
	}
	r.Must(s.AwaitCalls(r.Ctx, fake.Other, 1))
}

func TestRefusals(t *testing.T) {
	r, s := rig(t, api.Options{NeedsContact: true})
	to, _ := r.Open()
	for _, c := range []struct {
		to   chat.Target
		text string
		want chat.Fault
	}{
		{to, "<b>open", chat.BadMarkup},
		{to, strings.Repeat("🙂", 2049), chat.Refused},
		{chat.Target{Chat: "@name"}, "hi", chat.Refused},
		{chat.Target{Chat: s.Direct(2).Chat}, "hi", chat.Held},
	} {
		_, err := r.Send(c.to, chat.Part{Text: c.text})
		r.WantFault(err, c.want)
	}
}

func TestFloodControl(t *testing.T) {
	r, _ := rig(t, api.Options{FloodControl: true})
	to, _ := r.Open()
	var err error
	for err == nil {
		_, err = r.Send(to, chat.Part{Text: "again"})
	}
	if wait := r.WantFault(err, chat.Limited).Wait; wait != time.Second {
		t.Errorf("waits %v", wait)
	}
}

func TestReplyHandsOverAPersonsFileButNotTheBots(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	for author, want := range map[int64]int{77: 1, api.BotID: 0} {
		earlier := api.Fields{"message_id": 5, "from": api.Fields{"id": author}, "document": api.Fields{"file_id": "f", "file_name": "log.txt"}}
		s.SayWith(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "read this", Mention: true}, api.Fields{"reply_to_message": earlier})
		if got := r.Next(); len(got.Attachments) != want || want == 1 && got.Attachments[0].Name != "log.txt" {
			t.Errorf("a reply to the file of %v arrived as %+v", author, got)
		}
	}
}

func TestChecklistIsReadAndNoticesAreNot(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.SayWith(s.Address(1, ""), api.Fields{"pinned_message": api.Fields{"message_id": 1}})
	s.SayWith(s.Address(1, ""), api.Fields{"message_auto_delete_timer_changed": api.Fields{}})
	s.SayWith(s.Address(1, ""), api.Fields{"checklist": api.Fields{"title": "Release", "tasks": []api.Fields{
		{"id": 1, "text": "tag", "completion_date": 1}, {"id": 2, "text": "announce"},
	}}})
	if got := r.Next(); got.Text != "Checklist: Release\n- [x] tag\n- [ ] announce" {
		t.Errorf("received %+v", got)
	}
	s.SayWith(s.Address(1, ""), api.Fields{"dice": api.Fields{"value": 6}})
	if got := r.Next(); !slices.Equal(got.Unread, []string{"dice"}) {
		t.Errorf("received %+v", got)
	}
}

func TestTypingInAForumNamesTheGeneralTopic(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Group(1)
	for forum, want := range map[bool]int64{true: 1, false: 0} {
		room := api.Fields{"id": json.Number(in.Chat), "type": "supergroup", "is_forum": forum}
		s.SayWith(fake.Inbound{From: s.User(1), In: in, Text: "hi"}, api.Fields{"chat": room})
		to := r.Next().Reply
		r.Must(r.Adapter.(chat.Typist).Typing(r.Ctx, to))
		if got := s.TypingTopic.Load(); got != want {
			t.Errorf("with is_forum %v, typing is in the topic %d", forum, got)
		}
		r.Deliver(to, in, chat.Part{Text: "answer"})
	}
}

func TestLocalServersFileIsReadFromDisk(t *testing.T) {
	r, s := rig(t, api.Options{LocalDir: t.TempDir()})
	r.Start()
	in := s.Address(1, "")
	in.Files = []fake.File{{Name: "log.txt", Data: []byte("panic")}}
	body, err := r.Adapter.(chat.Downloader).Download(r.Ctx, r.Hear(in).Attachments[0])
	r.Must(err)
	defer body.Close()
	if data, _ := io.ReadAll(body); string(data) != "panic" {
		t.Errorf("the file holds %q", data)
	}
}
