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
		{"audio", `{"file_key":"k","duration":2000}`, "", 1},
		{"media", `{"file_key":"k","image_key":"cover","file_name":"clip.mp4"}`, "", 1},
	} {
		s.SayWith(inGroup(s, ""), api.Fields{"message_type": "sticker", "content": `{"file_key":"k"}`})
		s.SayWith(inGroup(s, ""), api.Fields{"content": "no JSON"})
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
