package qq_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/qq"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/qq"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: qq.NewTimed, Start: func() fake.Platform { return api.Start(api.Options{}) }})
}

func rig(t *testing.T, options api.Options) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	return adaptertest.NewRig(t, qq.NewTimed, server), server
}

func TestRepliesAreUsedUpBeforeProactiveSends(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	for i := range 6 {
		r.Deliver(to, in, chat.Part{Text: fmt.Sprint("part ", i)})
	}
	if got := s.Pushes.Load(); got != 2 {
		t.Errorf("%d of 6 parts were proactive, want 2", got)
	}
}

func TestHeldUntilTheChatWritesAgain(t *testing.T) {
	r, s := rig(t, api.Options{NoProactive: true})
	to, in := r.Open()
	s.ExpireHandles()
	part := chat.Part{Text: "late", Key: "K1"}
	_, err := r.Send(to, part)
	r.WantFault(err, chat.Held)
	to.Handle = r.Hear(s.Address(1, "well?")).Reply.Handle
	r.Deliver(to, in, part)
}

func TestRepeatedReplyShowsOnce(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	r.Deliver(to, in, chat.Part{Text: "answer", Key: "K1"})
	r.Stop()
	r.Start()
	r.Deliver(to, in, chat.Part{Text: "answer", Key: "K1", Unconfirmed: true})
	r.Deliver(to, in, chat.Part{Text: "more", Key: "K2"})
	if got := s.Messages(in); len(got) != 2 {
		t.Errorf("the chat shows %+v", got)
	}
}

func TestWhatABotMayNotSendFallsBackToPlainText(t *testing.T) {
	for name, c := range map[string]struct {
		options api.Options
		want    string
	}{
		"markdown": {api.Options{NoMarkdown: true}, "See example.com. Then go."},
		"buttons":  {api.Options{NoButtons: true}, "See example.com. Then go."},
		"links":    {api.Options{NoLinks: true}, "See example．com. Then go."},
	} {
		t.Run(name, func(t *testing.T) {
			r, s := rig(t, c.options)
			to, in := r.Open()
			part := chat.Part{Text: "See example.com. Then go.", Buttons: []chat.Button{{Label: "Go", Command: "/retry"}}, Key: "K1"}
			_, err := r.Send(to, part)
			r.WantFault(err, chat.BadMarkup)
			part.Plain = true
			_, err = r.Send(to, part)
			r.Must(err)
			if got := s.Messages(in); len(got) != 1 || got[0].Text != c.want {
				t.Errorf("the chat shows %+v", got)
			}
		})
	}
}

func TestExpiredTokenIsRenewedForCallsAndSocket(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	s.ExpireTokens()
	r.Deliver(to, in, chat.Part{Text: "answer"})
	s.ExpireTokens()
	s.DropLinks()
	if got := r.Hear(s.Address(1, "again")); got.Text != "again" || s.Identifies() != 1 {
		t.Errorf("received %q after %d sessions", got.Text, s.Identifies())
	}
}

func TestPressIsAnsweredAndIsAReplyHandle(t *testing.T) {
	r, s := rig(t, api.Options{NoProactive: true})
	to, in := r.Open()
	shown := r.Deliver(to, in, chat.Part{Text: "May I", Buttons: []chat.Button{{Label: "Allow", Command: "/approve"}}})
	id := s.Press(s.User(1), shown, shown.Buttons[0])
	r.Deliver(r.Next().Reply, in, chat.Part{Text: "allowed"})
	for !s.Answered(id) {
		r.Must(r.Ctx.Err())
		time.Sleep(time.Millisecond)
	}
}

func TestGroupThatDeliversEverything(t *testing.T) {
	r, s := rig(t, api.Options{AllMessages: true})
	r.Start()
	for _, mention := range []bool{false, true} {
		if got := r.Hear(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "hi", Mention: mention}); got.Text != "hi" || got.Mentioned != mention {
			t.Errorf("with mention %v, received %+v", mention, got)
		}
	}
}

func TestVoiceComesAsItsTranscriptOrElseAsWAV(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	voice := func(transcript string) chat.Envelope {
		s.SayWith(s.Address(1, ""), api.Fields{"attachments": []api.Fields{
			{"content_type": "voice", "url": "//qq.example/a.silk", "voice_wav_url": "//qq.example/a.wav", "asr_refer_text": transcript},
		}})
		return r.Next()
	}
	if got := voice("你好"); got.Text != "你好" || !got.Spoken || len(got.Attachments) != 0 {
		t.Errorf("received %+v", got)
	}
	want := chat.Attachment{Ref: "https://qq.example/a.wav", Name: "voice.wav", MIME: "audio/wav", Voice: true}
	if got := voice(""); got.Spoken || !slices.Equal(got.Attachments, []chat.Attachment{want}) {
		t.Errorf("received %+v", got)
	}
}

func TestQuotedFileIsHandedOver(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.SayWith(s.Address(1, "what is this?"), api.Fields{"message_type": 103, "msg_elements": []api.Fields{
		{"attachments": []api.Fields{{"content_type": "image/png", "filename": "a.png", "url": "//qq.example/a"}}},
	}})
	if got := r.Next(); len(got.Attachments) != 1 || got.Attachments[0].Name != "a.png" {
		t.Errorf("received %+v", got)
	}
}

func TestEveryPartAfterAPressIsShown(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	shown := r.Deliver(to, in, chat.Part{Text: "Failed", Buttons: []chat.Button{{Label: "Retry", Command: "/retry"}}})
	s.Press(s.User(1), shown, shown.Buttons[0])
	to = r.Next().Reply
	r.Deliver(to, in, chat.Part{Text: "first part"})
	r.Deliver(to, in, chat.Part{Text: "second part"})
}

func TestLongLabelsAreCutAndStayApart(t *testing.T) {
	r, _ := rig(t, api.Options{})
	to, in := r.Open()
	var labels []string
	for _, b := range r.Deliver(to, in, chat.Part{Text: "May I", Buttons: []chat.Button{
		{Label: "Allow for this turn", Command: "/a"}, {Label: "Allow for this session", Command: "/b"},
		{Label: "Deny and explain", Command: "/c"}, {Label: "Deny", Command: "/d"},
	}}).Buttons {
		labels = append(labels, b.Label)
	}
	if want := []string{"…this turn", "…s session", "Deny and …", "Deny"}; !slices.Equal(labels, want) {
		t.Errorf("the labels are %q", labels)
	}
}

func TestTooManyProactiveMessagesAskForAPause(t *testing.T) {
	r, s := rig(t, api.Options{PushLimit: 1})
	r.Start()
	to := chat.Target{Chat: s.Direct(1).Chat}
	r.Deliver(to, s.Direct(1), chat.Part{Text: "first"})
	_, err := r.Send(to, chat.Part{Text: "second"})
	if got := r.WantFault(err, chat.Limited); got.Wait <= time.Second {
		t.Errorf("waits %v", got.Wait)
	}
}

func TestUnpublishedBotIsTold(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.CloseWith(4914)
	if got := r.WantFault(r.Failure(), chat.Refused); !strings.Contains(got.Error(), "not published") {
		t.Errorf("the error is %q", got.Error())
	}
}
