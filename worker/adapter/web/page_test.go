package web_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/web"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// rig has a started adapter, and speaks HTTP to it as well.
type rig struct {
	*adaptertest.Rig
	url   string
	to    chat.Target
	state *watchedState
}

type watchedState struct {
	chat.State
	puts atomic.Int64
	full atomic.Bool
}

func (s *watchedState) Put(ctx context.Context, key string, value []byte) error {
	if s.full.Load() {
		return errors.New("the disk is full")
	}
	s.puts.Add(1)
	return s.State.Put(ctx, key, value)
}

func start(t *testing.T) rig {
	t.Parallel()
	s, state := startSite(), &watchedState{}
	r := adaptertest.NewRig(t, func(c chat.Config, timing wire.Timing) (chat.Adapter, error) {
		if state.State == nil {
			state.State = c.State
		}
		c.State = state
		return s.build(c, timing)
	}, s)
	r.Start()
	return rig{Rig: r, url: s.server.URL, to: chat.Target{Chat: web.Owner}, state: state}
}

func (r rig) do(method, path, body string) (int, http.Header, string) {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Ctx, method, r.url+path, strings.NewReader(body))
	r.Must(err)
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	r.Must(err)
	return response.StatusCode, response.Header, string(answer)
}

// backlog returns what a reader gets until it has caught up.
func (r rig) backlog(after chat.MessageID) (reset bool, messages []web.Message) {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Ctx, http.MethodGet, r.url+"/events", nil)
	r.Must(err)
	request.Header.Set("Last-Event-ID", string(after))
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan() && lines.Text() != "event: work"; {
		reset = reset || lines.Text() == "event: reset"
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok && string(data) != "{}" {
			var m web.Message
			r.Must(json.Unmarshal(data, &m))
			messages = append(messages, m)
		}
	}
	return reset, messages
}

func (r rig) send(text string) chat.MessageID {
	r.Helper()
	id, err := r.Send(r.to, chat.Part{Text: text})
	r.Must(err)
	return id
}

func TestTranscriptIsBoundedAndResumes(t *testing.T) {
	r := start(t)
	var ids []chat.MessageID
	for i := range 620 {
		ids = append(ids, r.send(fmt.Sprint(i)))
	}
	if puts := r.state.puts.Load(); puts != 620 {
		t.Errorf("620 messages took %d writes", puts)
	}
	r.Stop()
	r.Start()
	ids = append(ids, r.send("from the next worker"))
	for after, want := range map[chat.MessageID]struct {
		reset bool
		first int
	}{"": {false, 121}, ids[617]: {false, 618}, ids[620]: {false, 621}, ids[120]: {true, 121}} {
		reset, got := r.backlog(after)
		if reset != want.reset || !slices.EqualFunc(got, ids[want.first:], func(m web.Message, id chat.MessageID) bool { return m.ID == id }) {
			t.Errorf("after %q: reset %v and %d messages, want %+v", after, reset, len(got), want)
		}
	}
}

func TestPreviewsCostNoWritesAndOutliveAWorker(t *testing.T) {
	r := start(t)
	id, err := r.Send(r.to, chat.Part{Text: "one", Preview: true})
	r.Must(err)
	r.Stop()
	r.Start()
	r.Must(r.Adapter.(chat.Editor).Edit(r.Ctx, r.to, id, chat.Part{Text: "two", Preview: true}))
	if got := r.Platform.Messages(r.Platform.Direct(1)); len(got) != 1 || got[0].Text != "two" || r.state.puts.Load() != 0 {
		t.Errorf("the chat shows %+v after %d writes", got, r.state.puts.Load())
	}
}

func TestFailedWriteIsRetriedAndShowsOnce(t *testing.T) {
	r := start(t)
	part := chat.Part{Text: "answer", Key: "key"}
	r.state.full.Store(true)
	_, err := r.Send(r.to, part)
	r.WantFault(err, chat.Passing)
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusAccepted, http.StatusAccepted} {
		if status, _, body := r.do(http.MethodPost, "/messages", `{"id":"m1","text":"hello"}`); status != want {
			t.Errorf("status %d (%s), want %d", status, body, want)
		}
		r.state.full.Store(false)
	}
	_, err = r.Send(r.to, part)
	r.Must(err)
	if _, got := r.backlog(""); len(got) != 2 || got[0].Text != "hello" || !got[0].Own || got[1].HTML != "answer" {
		t.Errorf("the transcript is %+v", got)
	}
}

func TestBadPostsAreRefusedWithARemedy(t *testing.T) {
	r := start(t)
	for _, c := range []struct {
		body   string
		status int
		says   string
	}{
		{`hello`, 400, "send JSON"},
		{`{"text":"hello"}`, 400, "letters"},
		{`{"id":"a\ndata: b","text":"hello"}`, 400, "letters"},
		{`{"id":"a","text":" \n"}`, 400, "empty"},
		{`{"id":"a","text":"` + strings.Repeat("x", 129<<10) + `"}`, 400, "attach it"},
		{`{"id":"a","text":"` + strings.Repeat("x", 1<<20) + `"}`, 413, "attach it"},
		{`{"id":"a","files":[` + strings.Repeat(`{},`, 10) + `{}]}`, 400, "at most 10"},
		{`{"id":"a","files":[{"ref":"0-1-UNKNOWN"}]}`, 410, "send it again"},
		{`{"id":"a","files":[{"ref":"nonsense"}]}`, 410, "send it again"},
	} {
		if status, _, body := r.do(http.MethodPost, "/messages", c.body); status != c.status || !strings.Contains(body, c.says) {
			t.Errorf("%.40s: %d %s", c.body, status, body)
		}
	}
	if _, got := r.backlog(""); len(got) > 0 {
		t.Errorf("the transcript has %+v", got)
	}
}

func TestFilesAreNeverActiveContent(t *testing.T) {
	r := start(t)
	for mime, want := range map[string]string{
		"text/html": "application/octet-stream", "image/svg+xml": "application/octet-stream",
		"text/javascript": "application/octet-stream", "image/png": "image/png",
	} {
		r.Must(r.Upload(r.to, fake.File{Name: "a\"\r\nb", MIME: mime, Data: []byte("<script>alert(1)</script>")}))
		_, got := r.backlog("")
		status, header, _ := r.do(http.MethodGet, "/files/"+got[len(got)-1].Files[0].Ref, "")
		if status != http.StatusOK || header.Get("Content-Type") != want || header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.HasPrefix(header.Get("Content-Disposition"), "attachment;") || !strings.Contains(header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%s is served as %d %v", mime, status, header)
		}
	}
}

func TestNewFilesReplaceTheOldest(t *testing.T) {
	r := start(t)
	upload := func(data string) (a chat.Attachment) {
		_, _, answer := r.do(http.MethodPost, "/files", data)
		r.Must(json.Unmarshal([]byte(answer), &a))
		return a
	}
	download := func(a chat.Attachment) (string, error) {
		content, err := r.Adapter.(chat.Downloader).Download(r.Ctx, a)
		if err != nil {
			return "", err
		}
		data, err := io.ReadAll(content)
		return string(data), err
	}
	oldest := upload("oldest")
	for range 510 {
		upload("")
	}
	large := strings.Repeat("0123456", 200_000) // It wraps around the ring's end.
	if got, err := download(upload(large)); got != large {
		t.Errorf("%d of %d bytes came back: %v", len(got), len(large), err)
	}
	_, err := download(oldest)
	r.WantFault(err, chat.Refused)
	r.WantFault(r.Upload(r.to, fake.File{Data: make([]byte, r.Can.MaxUpload+1)}), chat.Refused)
}

func TestThereIsOneChat(t *testing.T) {
	r := start(t)
	_, err := r.Send(chat.Target{Chat: "42"}, chat.Part{Text: "for someone else"})
	r.WantFault(err, chat.Refused)
}

func TestStalledUploadDoesNotHoldUpAStop(t *testing.T) {
	r := start(t)
	body, feed := io.Pipe()
	defer feed.Close()
	request, err := http.NewRequestWithContext(r.Ctx, http.MethodPost, r.url+"/files", body)
	r.Must(err)
	request.ContentLength = 1 << 20
	request.Header.Set("Expect", "100-continue")
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	_, err = feed.Write([]byte("the first bytes")) // They are taken once the handler reads.
	r.Must(err)
	r.Stop()
	if status, _, _ := r.do(http.MethodPost, "/messages", `{"id":"m1","text":"hello"}`); status != http.StatusServiceUnavailable {
		t.Errorf("a stopped channel answers %d", status)
	}
}

func TestAnEditReachesAReaderWhoWasAwayAndOutlivesTheWorker(t *testing.T) {
	r := start(t)
	card, err := r.Send(r.to, chat.Part{Text: "May I?", Buttons: []chat.Button{{Label: "Allow", Command: "/approve 1"}}})
	r.Must(err)
	last := r.send("meanwhile")
	r.Must(r.Adapter.(chat.Editor).Edit(r.Ctx, r.to, card, chat.Part{Text: "Allowed"}))
	for range 2 {
		if _, got := r.backlog(last); len(got) != 1 || got[0].ID != card || got[0].HTML != "Allowed" || len(got[0].Buttons) > 0 {
			t.Errorf("a reader that has the card gets %+v", got)
		}
		if _, got := r.backlog(""); len(got) != 2 || got[0].HTML != "Allowed" {
			t.Errorf("a new reader gets %+v", got)
		}
		r.Stop()
		r.Start()
	}
}
