package wecom_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/wecom"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/wecom"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:          wecom.NewTimed,
		Start:        func() fake.Platform { return api.Start(api.Options{}) },
		StartLimited: func() fake.Platform { return api.Start(api.Options{FloodControl: true}) },
	})
}

func rig(t *testing.T, options api.Options) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	return adaptertest.NewRig(t, wecom.NewTimed, server), server
}

func at(address string) (chat.Adapter, error) {
	return wecom.New(chat.Config{HTTP: &http.Client{}, Options: fmt.Appendf(nil, `{"botId":"b","secret":"s","wsUrl":%q}`, address)})
}

func TestSecretIsNotSentInTheClear(t *testing.T) {
	if _, err := at("ws://wecom.invalid"); err == nil || !strings.Contains(err.Error(), "wss://") {
		t.Errorf("got %v", err)
	}
}

// Go's HTTP server hides the spelling, so this reads the request itself.
func TestHandshakeSpellsHeadersAsTheRFC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	adapter, err := at("ws://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	var connecting sync.WaitGroup
	defer connecting.Wait()
	connecting.Go(func() { _, _ = adapter.Connect(t.Context()) })
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	lines, head := textproto.NewReader(bufio.NewReader(conn)), ""
	for line, _ := lines.ReadLine(); line != ""; line, _ = lines.ReadLine() {
		head += line + "\n"
	}
	if !strings.Contains(head, "Sec-WebSocket-Key: ") || !strings.Contains(head, "Sec-WebSocket-Version: 13") || strings.Contains(head, "Websocket") {
		t.Errorf("the handshake is:\n%s", head)
	}
}

func TestNothingIsLostBeforeReceiveOrToAFullDisk(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Build()
	_, err := r.Adapter.Connect(r.Ctx)
	r.Must(err)
	r.Must(s.AwaitAck(r.Ctx, s.Say(s.Address(1, "first"))))
	r.Inbox.Full.Store(true)
	r.WantFault(r.Adapter.Receive(r.Ctx, r.Inbox), chat.Passing)
	r.Must(s.AwaitAck(r.Ctx, s.Say(s.Address(1, "second"))))
	r.Inbox.Full.Store(false)
	var receiving sync.WaitGroup
	receiving.Go(func() { _ = r.Adapter.Receive(r.Ctx, r.Inbox) })
	if first, second := r.Next(), r.Next(); first.Text != "first" || second.Text != "second" || s.Calls(fake.Receive) != 1 {
		t.Errorf("received %q and %q on %d connections", first.Text, second.Text, s.Calls(fake.Receive))
	}
	r.Stop()
	receiving.Wait()
}

func TestEvictionIsVisibleAndAsksForAPause(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	rival := adaptertest.NewRig(t, wecom.NewTimed, s)
	rival.Build()
	_, _ = rival.Adapter.Connect(r.Ctx) // the rig does not pause, so the rival may be evicted in turn
	if err := r.WantFault(r.Failure(), chat.Limited); err.Wait <= 0 || !strings.Contains(err.Err.Error(), "another program") {
		t.Errorf("the eviction reads %+v", err)
	}
}

func TestRepliesToOneMessageTakeTurns(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	var sending sync.WaitGroup
	for i := range 20 {
		sending.Go(func() {
			// Every other one is too long, and must get its own refusal.
			if _, err := r.Send(to, chat.Part{Text: strings.Repeat("a", r.Can.Format.Limit+i%2)}); (err != nil) != (i%2 == 1) {
				t.Errorf("send %d gave %v", i, err)
			}
		})
	}
	sending.Wait()
	if shown := len(s.Messages(in)); shown != 10 {
		t.Errorf("%d are shown", shown)
	}
}

func TestStopWaitsForTheAnswerToASend(t *testing.T) {
	var once sync.Once
	sending, stopping := make(chan struct{}), make(chan struct{})
	r, _ := rig(t, api.Options{BeforeSend: func() { once.Do(func() { close(sending); <-stopping }) }})
	to, _ := r.Open()
	result := make(chan error)
	go func() {
		_, err := r.Send(to, chat.Part{Text: "in flight"})
		result <- err
	}()
	<-sending
	time.AfterFunc(50*time.Millisecond, func() { close(stopping) }) // the answer comes well after the stop began
	r.Stop()
	r.Must(<-result)
}

func TestLimits(t *testing.T) {
	r, s := rig(t, api.Options{FloodControl: true})
	to, in := r.Open()
	_, err := r.Send(chat.Target{Chat: s.Direct(2).Chat}, chat.Part{Text: "to a stranger"})
	r.WantFault(err, chat.Limited)
	for err = nil; err == nil; {
		_, err = r.Send(to, chat.Part{Text: "again"})
	}
	if r.WantFault(err, chat.Limited); len(s.Messages(in)) != 30 {
		t.Errorf("limited after %d", len(s.Messages(in)))
	}
}

func TestLateReplyIsHeldWhereNoneMayBePushed(t *testing.T) {
	r, s := rig(t, api.Options{NoGroupPush: true})
	r.Start()
	in := fake.Inbound{From: s.User(1), In: s.Group(1), Text: "hi", Mention: true}
	to := r.Hear(in).Reply
	s.ExpireHandles()
	_, err := r.Send(to, chat.Part{Text: "late"})
	r.WantFault(err, chat.Held)
	r.Deliver(r.Hear(in).Reply, in.In, chat.Part{Text: "late"})
}

func TestExpiredPreviewCountsAsRemoved(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	part := chat.Part{Text: "working", Preview: true, Buttons: []chat.Button{{Label: "Stop", Command: "/cancel"}}}
	id, err := r.Send(to, part)
	r.Must(err)
	s.ExpireHandles()
	editor := r.Adapter.(chat.Editor)
	r.WantFault(editor.Edit(r.Ctx, to, id, part), chat.Refused)
	r.Must(editor.Remove(r.Ctx, to, id))
	if id, err := r.Send(to, part); id != "" || err == nil {
		t.Errorf("a refused preview gave %q, %v", id, err)
	}
	if shown := s.Messages(in); len(shown) != 1 || len(shown[0].Buttons) > 0 {
		t.Errorf("shown: %+v", shown)
	}
}

func TestCallbacks(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := fake.Inbound{From: s.User(1), In: s.Group(1), Mention: true}
	for _, c := range []struct {
		fields, text string
		files        int
	}{
		{`{"text":{"content":"@Demo\u2005/status"}}`, "/status", 0},
		{`{"text":{"content":"ask a@b.c @Demo"}}`, "ask a@b.c", 0},
		{`{"text":{"content":"@Demo"}}`, "", 0},
		{`{"text":null,"voice":{"content":"spoken"}}`, "spoken", 0},
		{`{"text":null,"mixed":{"msg_item":[{"text":{"content":"@Demo see"}},{"image":{"url":"u"}},{"text":{"content":"this"}}]}}`, "see\nthis", 1},
		{`{"text":{"content":"@Demo sum"},"quote":{"msgtype":"file","file":{"url":"u"}}}`, "sum", 1},
	} {
		var fields api.Fields
		r.Must(json.Unmarshal([]byte(c.fields), &fields))
		s.SayWith(in, api.Fields{"aibotid": "another"})

		s.SayWith(in, fields)
		if got := r.Next(); got.Text != c.text || len(got.Attachments) != c.files || got.Spoken != (c.text == "spoken") || got.Unread != nil {
			t.Errorf("%s arrived as %+v", c.fields, got)
		}
	}
}

func TestFilesOfEverySize(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	fetch := func(a chat.Attachment) ([]byte, error) {
		body, err := r.Adapter.(chat.Downloader).Download(r.Ctx, a)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return io.ReadAll(body)
	}
	for i, size := range []int{5, 32, 32<<10 - 33, 32<<10 - 32, 32<<10 - 1, 32 << 10, 512 << 10, 512<<10 + 1} {
		file := fake.File{Name: "a.bin", Data: make([]byte, size)}
		_, _ = rand.Read(file.Data)
		attachment := r.Hear(fake.Inbound{From: s.User(1), In: in, Files: []fake.File{file}}).Attachments[0]
		got, err := fetch(attachment)
		r.Must(err)
		r.Must(r.Upload(to, file))
		if !bytes.Equal(got, file.Data) || !bytes.Equal(s.Messages(in)[i].File.Data, file.Data) {
			t.Errorf("a file of %d bytes changed on its way", size)
		}
	}
	attachment := r.Hear(fake.Inbound{From: s.User(1), In: in, Files: []fake.File{{Data: []byte("a")}}}).Attachments[0]
	attachment.Ref = strings.Repeat("A", 43) + attachment.Ref[43:]
	_, err := fetch(attachment)
	r.WantFault(err, chat.Refused)
}

func TestDownloadTellsTheFilesName(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Address(1, "")
	in.Files = []fake.File{{Name: "季度报告 v2.xlsx", Data: []byte("a")}}
	body, err := r.Adapter.(chat.Downloader).Download(r.Ctx, r.Hear(in).Attachments[0])
	r.Must(err)
	defer body.Close()
	if file, _ := body.(chat.NamedFile); file.Name != in.Files[0].Name {
		t.Errorf("the name is %q", file.Name)
	}
}
