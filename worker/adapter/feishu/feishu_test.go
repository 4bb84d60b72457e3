package feishu_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/feishu"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestContract(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{
		New:   feishu.NewTimed,
		Start: func() fake.Platform { return api.Start(api.Options{}) },
	})
}

func rig(t *testing.T, options api.Options) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	return adaptertest.NewRig(t, feishu.NewTimed, server), server
}

func inGroup(s *api.Server, text string) fake.Inbound {
	return fake.Inbound{From: s.User(1), In: s.Group(1), Text: text}
}

// nowhere is a transport that only notes the host.
type nowhere struct{ host string }

func (n *nowhere) RoundTrip(r *http.Request) (*http.Response, error) {
	n.host = r.URL.Host
	return nil, errors.New("no network")
}

func TestDomainChoosesTheHost(t *testing.T) {
	for domain, want := range map[string]string{"": "open.feishu.cn", "feishu": "open.feishu.cn", "lark": "open.larksuite.com"} {
		var route nowhere
		options := api.Fields{"clientId": "id", "clientSecret": "secret", "domain": domain}.String()
		adapter, err := feishu.New(chat.Config{Options: json.RawMessage(options), HTTP: &http.Client{Transport: &route}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := adapter.Connect(t.Context()); err == nil || route.host != want {
			t.Errorf("the domain %q led to %q (%v)", domain, route.host, err)
		}
	}
}

func TestEventInSeveralFramesIsJoined(t *testing.T) {
	r, s := rig(t, api.Options{FrameSize: 100})
	r.Start()
	text := strings.Repeat("世界 ", 500) + "end"
	id := s.Say(s.Address(1, text))
	if got := r.Next(); got.Text != text {
		t.Errorf("received %q", got.Text)
	}
	r.Must(s.AwaitAck(r.Ctx, id))
	if s.Pings() == 0 {
		t.Error("the connection began without a ping")
	}
}

func TestTooManyConnectionsNamesTheRemedy(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Build()
	s.Crowded.Store(true)
	err := r.Adapter.Receive(r.Ctx, r.Inbox)
	if r.WantFault(err, chat.Passing); !strings.Contains(err.Error(), "too many connections") {
		t.Errorf("the error is %q", err)
	}
}

func TestContentOfEveryKind(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	mentions := []api.Fields{
		{"key": "@_user_1", "id": api.Fields{"open_id": api.OpenID}, "name": "Demo"},
		{"key": "@_user_10", "id": api.Fields{"open_id": "ou_other"}, "name": "@_user_1"},
	}
	for _, c := range []struct {
		kind, content, want string
		files               int
	}{
		{"text", `{"text":"ask @_user_10 and @_all @_user_1 now"}`, "ask @@_user_1 and @all now", 0},
		{"post", `{"title":"Bug","content":[[{"tag":"at","user_id":"@_user_1"},{"tag":"text","text":" see "},{"tag":"a","text":"this","href":"https://example.com"}],
			[{"tag":"code_block","language":"GO","text":"x := 1\n"}],[{"tag":"img","image_key":"k"}]]}`, "Bug\nsee this (https://example.com)\n```go\nx := 1\n```", 1},
		{"interactive", `{"title":"Alert","elements":[[{"tag":"text","text":"disk full"}]]}`, "Alert\ndisk full", 0},
		{"post", `{"content":[{"tag":"text","text":"flat"}]}`, "flat", 0},
		{"post", `{"zh_cn":{"title":"标题","content":[[{"tag":"text","text":"正文"}]]}}`, "标题\n正文", 0},
		{"post", `{"content":[[{"tag":"text","text":"sum"}]],"files":[{"file_key":"k","file_name":"a.csv"},{"file_key":"d","is_folder":true}]}`, "sum", 1},
		{"location", `{"name":"Office","longitude":"116.3","latitude":"39.9"}`, "Location: Office (39.9, 116.3)", 0},
		{"audio", `{"file_key":"k","duration":2000}`, "", 1},
		{"media", `{"file_key":"k","image_key":"cover","file_name":"clip.mp4"}`, "", 1},
	} {

		s.SayWith(inGroup(s, ""), api.Fields{"message_type": c.kind, "content": c.content, "mentions": mentions})
		if got := r.Next(); got.Text != c.want || len(got.Attachments) != c.files {
			t.Errorf("%s arrived as %q with %+v", c.kind, got.Text, got.Attachments)
		}
	}
}

func TestReplyToAPersonsFileHandsItOver(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	shared := inGroup(s, "")
	shared.Files = []fake.File{{Name: "log.txt", Data: []byte("panic")}}
	reply := inGroup(s, "read this")
	reply.Quote = &fake.Message{ID: r.Hear(shared).ID}
	got := r.Hear(reply)
	if got.Mentioned || len(got.Attachments) != 1 {
		t.Fatalf("the reply arrived as %+v", got)
	}
	s.ExpireTokens()
	body, err := r.Adapter.(chat.Downloader).Download(r.Ctx, got.Attachments[0])
	r.Must(err)
	defer body.Close()
	if data, _ := io.ReadAll(body); string(data) != "panic" {
		t.Errorf("the file holds %q", data)
	}
}

func TestReplyToTheBotSurvivesAFailedLookup(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	reply := inGroup(s, "why?")
	reply.Quote = new(r.Deliver(r.Hear(inGroup(s, "hello")).Reply, reply.In, chat.Part{Text: "the answer"}))
	s.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Other, Times: 2})
	if got := r.Hear(reply); !got.Mentioned || got.Quote == nil || got.Quote.Text != "the answer" {
		t.Errorf("the reply arrived as %+v, quoting %+v", got, got.Quote)
	}
	s.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Other})
	reply.Mention = true
	if got := r.Hear(reply); got.Text != "why?" {
		t.Errorf("a mention arrived as %+v", got)
	}
}

func TestThreadsFirstMessageComesAlongOnce(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	first := inGroup(s, "it crashed")
	first.Files = []fake.File{{Name: "log.txt", Data: []byte("panic")}}
	root := r.Hear(first).ID
	ask := func(text string) chat.Envelope {
		s.SayWith(fake.Inbound{From: s.User(2), In: s.Thread(1, 8), Text: text, Mention: true}, api.Fields{"root_id": root, "parent_id": root})
		return r.Next()
	}
	ask("/status")
	if got := ask("why?"); len(got.Earlier) != 1 || got.Earlier[0].Text != "it crashed" || len(got.Attachments) != 1 {
		t.Errorf("the first question arrived as %+v", got)
	}
	if got := ask("and?"); got.Earlier != nil || got.Attachments != nil {
		t.Errorf("the second question arrived as %+v", got)
	}
}

func TestFileInAForwardIsReported(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	in := s.Address(1, "see this")
	in.Forward, in.Files = true, []fake.File{{Name: "log.txt", Data: []byte("panic")}}
	if got := r.Hear(in); len(got.Forwarded) != 1 || got.Attachments != nil || len(got.Unread) != 1 {
		t.Errorf("received %+v", got)
	}
}

func TestCodesAreClassifiedAndExplained(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, _ := r.Open()
	for code, want := range map[int64]string{11232: "", 11233: "", 11247: "", 99991403: "this month's API calls"} {
		s.Code.Store(code)
		_, err := r.Send(to, chat.Part{Text: "answer"})
		if r.WantFault(err, chat.Limited); !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %q", err)
		}
	}
	r.Stop()
	s.Code.Store(11205)
	if _, err := r.Adapter.Connect(r.Ctx); err == nil || !strings.Contains(err.Error(), "publish a version") {
		t.Errorf("an unpublished app gives %v", err)
	}
}
