package weixin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/weixin"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/weixin"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:   weixin.NewTimed,
		Start: func() fake.Platform { return api.Start(api.Options{Hold: 200 * time.Millisecond}) },
	})
}

// rig keeps the real 35 seconds of a poll: nothing may wait for an empty one.
func rig(t *testing.T, options api.Options) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	r := adaptertest.NewRig(t, weixin.NewTimed, server)
	r.Timing.Poll = 0
	return r, server
}

func TestSpentBudgetHoldsUntilThePersonWrites(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	for i := range 10 {
		r.Deliver(to, in, chat.Part{Text: fmt.Sprint("part ", i)})
	}
	_, err := r.Send(to, chat.Part{Text: "one more"})
	r.WantFault(err, chat.Held)
	if calls := s.Calls(fake.Send); calls != 11 {
		t.Errorf("%d requests for 11 sends", calls)
	}
	r.Hear(s.Address(1, "go on"))
	r.Deliver(to, in, chat.Part{Text: "one more"})
	if r.Can.EditEvery != 0 {
		t.Error("previews would spend the budget")
	}
}

func TestNewestContextTokenOutlivesRepeatsAndRestarts(t *testing.T) {
	r, s := rig(t, api.Options{Budget: 1})
	r.Start()
	old := s.Push(fake.Event{Inbound: s.Address(1, "first"), At: time.Now().Add(-time.Minute)})
	r.Deliver(r.Next().Reply, s.Direct(1), chat.Part{Text: "answer"})
	r.Hear(s.Address(1, "second"))
	s.Redeliver(old)
	r.Hear(s.Address(2, "someone else"))
	r.Stop()
	r.Build()
	r.Deliver(chat.Target{Chat: s.Direct(1).Chat}, s.Direct(1), chat.Part{Text: "unasked"})

	_, err := r.Send(chat.Target{Chat: s.Direct(3).Chat}, chat.Part{Text: "to a stranger"})
	r.WantFault(err, chat.Held)
}

func TestExpiredLoginNamesTheCommand(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Build()
	s.Inject(fake.Fault{Kind: fake.Revoked})
	_, err := r.Adapter.Connect(r.Ctx)
	if r.WantFault(err, chat.Unauthorized); !strings.Contains(err.Error(), "`channel login test`") {
		t.Errorf("the error is %q", err)
	}
}

func TestBadSettingsNameTheRemedy(t *testing.T) {
	for options, want := range map[string]string{
		`{"token":" "}`:                           "`channel login wx`",
		`{"token":"t","clientVersion":"3.0"}`:     "three numbers",
		`{"token":"t","clientVersion":"3.999.1"}`: "three numbers",
	} {
		_, err := weixin.New(chat.Config{Name: "wx", Options: json.RawMessage(options)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", options, err, want)
		}
	}
}

func TestEmptyAnswersAreSpacedOut(t *testing.T) {
	r, s := rig(t, api.Options{Hold: time.Nanosecond})
	began := time.Now()
	r.Start()
	r.Must(s.AwaitCalls(r.Ctx, fake.Receive, 4))
	if took := time.Since(began); took < 900*time.Millisecond { // pauses of 1, 2 and 4 256ths of a poll
		t.Errorf("four empty polls in %v", took)
	}
}

func TestQuoteByIDIsFoundInItsOwnChatOnly(t *testing.T) {
	r, s := rig(t, api.Options{BareQuotes: true})
	to, in := r.Open()
	answer := r.Deliver(to, in, chat.Part{Text: "the answer"})
	quoting := func(n int, quoted fake.Message) *chat.Quote {
		said := s.Address(n, "why?")
		said.Quote = &quoted
		return r.Hear(said).Quote
	}
	if got := quoting(1, answer); got == nil || got.Text != "the answer" {
		t.Errorf("the bot's message is quoted as %+v", got)
	}
	if got := quoting(1, fake.Message{ID: s.Since(0)[0].ID}); got == nil || got.Text != "hello" {
		t.Errorf("the person's message is quoted as %+v", got)
	}
	if got := quoting(2, answer); got.Text != "" {
		t.Errorf("another chat got %+v", got)
	}
}

func TestVoiceArrivesAsItsTranscriptAndEchoesNotAtAll(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.SayWith(s.Address(1, "an echo"), api.Fields{"message_type": 2})
	s.SayWith(s.Address(1, "in a group"), api.Fields{"group_id": "g"})
	voice := api.Fields{"text": "run the tests", "media": api.Fields{"full_url": s.URL()}}
	id := s.SayWith(s.Address(1, ""), api.Fields{"item_list": []api.Fields{{"type": 3, "voice_item": voice}}})
	if got := r.Next(); got.ID != id || got.Text != "run the tests" || !got.Spoken || len(got.Attachments) != 0 {
		t.Errorf("message %s arrived as %+v", id, got)
	}
}

func TestFilesOfEverySizeAndKind(t *testing.T) {
	r, s := rig(t, api.Options{BareMedia: true})
	r.Start()
	kinds := []string{"text/plain", "image/png", "video/mp4", "audio/silk"}
	for i, size := range []int{0, 1, 15, 16, 17, 32<<10 - 17, 32<<10 - 1, 32 << 10, 100_000} {
		file := fake.File{Name: "file", MIME: kinds[i%len(kinds)], Data: bytes.Repeat([]byte{16}, size)}
		in := s.Address(i+1, "")
		in.Files = []fake.File{file}
		got := r.Hear(in)
		data, err := download(r, got.Attachments[0])
		r.Must(err)
		r.Must(r.Upload(got.Reply, file))
		if back := s.Messages(in.In)[0].File.Data; !bytes.Equal(data, file.Data) || !bytes.Equal(back, file.Data) {
			t.Errorf("%d bytes of %s came as %d and went as %d", size, file.MIME, len(data), len(back))
		}
	}
}

func TestFileWithTheWrongKeyIsRefused(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Address(1, "")
	in.Files = []fake.File{{Name: "a.txt", Data: []byte("content")}}
	for _, key := range []string{"short", "another 16 bytes"} {
		media := api.Fields{"full_url": s.URL() + "/c2c/download?encrypted_query_param=file1", "aes_key": []byte(key)}
		s.SayWith(in, api.Fields{"item_list": []api.Fields{{"type": 4, "file_item": api.Fields{"media": media}}}})
		_, err := download(r, r.Next().Attachments[0])
		r.WantFault(err, chat.Refused)
	}
}

func download(r *adaptertest.Rig, attachment chat.Attachment) ([]byte, error) {
	body, err := r.Adapter.(chat.Downloader).Download(r.Ctx, attachment)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func TestFileQuotedByIDIsHandedOverOrReported(t *testing.T) {
	r, s := rig(t, api.Options{BareQuotes: true})
	r.Start()
	shared, reply := s.Address(1, ""), s.Address(1, "read this")
	shared.Files = []fake.File{{Name: "log.txt", Data: []byte("panic")}}
	reply.Quote = &fake.Message{ID: r.Hear(shared).ID}
	if got := r.Hear(reply); len(got.Attachments) != 1 || got.Attachments[0].Name != "log.txt" || got.Unread != nil {
		t.Errorf("received %+v", got)
	}
	r.Stop()
	r.Start()
	if got := r.Hear(reply); len(got.Unread) != 1 {
		t.Errorf("after a restart, received %+v", got)
	}
}

func TestAnswerEndsTheTypingSignal(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	r.Must(r.Adapter.(chat.Typist).Typing(r.Ctx, to))
	began := s.Typing.Load()
	if r.Deliver(to, in, chat.Part{Text: "answer"}); !began || s.Typing.Load() {
		t.Errorf("typing before the answer: %v, and after it: %v", began, s.Typing.Load())
	}
}
