package dingtalk_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/dingtalk"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/dingtalk"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Sources differ on whether an unacknowledged message comes again.
func TestContract(t *testing.T) {
	for name, options := range map[string]api.Options{"repeats": {}, "sends once": {SendsOnce: true}} {
		t.Run(name, func(t *testing.T) {
			adaptertest.Run(t, adaptertest.Subject{New: dingtalk.NewTimed, Start: func() fake.Platform { return api.Start(options) }})
		})
	}
}

// rig starts a platform. The settings are a JSON object of further channel keys.
func rig(t *testing.T, options api.Options, settings string) (*adaptertest.Rig, *api.Server) {
	t.Parallel()
	server := api.Start(options)
	return adaptertest.NewRig(t, func(config chat.Config, timing wire.Timing) (chat.Adapter, error) {
		keys := server.Settings()
		err := json.Unmarshal([]byte(settings), &keys)
		if err == nil {
			config.Options, err = json.Marshal(keys)
		}
		if err != nil {
			return nil, err
		}
		return dingtalk.NewTimed(config, timing)
	}, server), server
}

func question(text string) chat.Part {
	return chat.Part{Text: text, Buttons: []chat.Button{{Label: "Allow", Command: "/approve k3x9qd"}}}
}

func TestPingIsEchoedAndDisconnectIsRoutine(t *testing.T) {
	r, s := rig(t, api.Options{}, `{}`)
	r.Start()
	r.Must(s.AwaitAck(r.Ctx, s.Ping()))
	s.Disconnect()
	r.Must(s.AwaitCalls(r.Ctx, fake.Receive, 2))
	r.Hear(s.Address(1, "after"))
	if logged := r.Logged(); logged != "" {
		t.Errorf("logged %q", logged)
	}
}

func TestReplyRoutes(t *testing.T) {
	r, s := rig(t, api.Options{}, `{}`)
	elsewhere := api.Start(api.Options{})
	defer elsewhere.Close()
	r.Start()
	for name, c := range map[string]struct {
		fields api.Fields
		pushes int64
	}{
		"fresh":     {nil, 0},
		"expired":   {api.Fields{"sessionWebhookExpiredTime": time.Now().UnixMilli() - 1}, 1},
		"missing":   {api.Fields{"sessionWebhook": ""}, 1},
		"foreign":   {api.Fields{"sessionWebhook": elsewhere.URL() + "/robot/sendBySession"}, 1},
		"disguised": {api.Fields{"sessionWebhook": strings.Replace(elsewhere.URL(), "//", "//"+s.URL()[len("http://"):]+"@", 1)}, 1},
	} {
		s.SayWith(s.Address(1, "hello"), c.fields)
		pushes, sends := s.Pushes.Load(), s.Calls(fake.Send)
		r.Deliver(r.Next().Reply, s.Direct(1), chat.Part{Text: name})
		if s.Pushes.Load()-pushes != c.pushes || s.Calls(fake.Send)-sends != 1 {
			t.Errorf("a %s webhook took %d calls, %d of them proactive", name, s.Calls(fake.Send)-sends, s.Pushes.Load()-pushes)
		}
	}
	if len(elsewhere.Peers()) > 0 {
		t.Error("a reply went to a host that is not DingTalk's")
	}
}

func TestLateReplyIsHeldWhereNoneMayBePushed(t *testing.T) {
	r, s := rig(t, api.Options{NoProactive: true}, `{}`)
	to, in := r.Open()
	s.ExpireHandles()
	for _, target := range []chat.Target{to, {Chat: to.Chat}} {
		_, err := r.Send(target, chat.Part{Text: "late"})
		r.WantFault(err, chat.Held)
	}
	r.Deliver(r.Hear(s.Address(1, "well?")).Reply, in, chat.Part{Text: "late"})
	r.WantFault(r.Upload(to, fake.File{Name: "a.txt", Data: []byte("a")}), chat.Refused)
}

func TestProactiveFailures(t *testing.T) {
	r, s := rig(t, api.Options{}, `{}`)
	r.Start()
	_, err := r.Send(chat.Target{Chat: "nobody"}, chat.Part{Text: "hi"})
	r.WantFault(err, chat.Refused)
	for _, in := range []fake.Place{s.Direct(1), s.Group(1)} {
		to := chat.Target{Chat: in.Chat, Group: in.Group}
		s.Inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Send, Times: 1})
		_, err = r.Send(to, chat.Part{Text: "hi"})
		r.WantFault(err, chat.Limited)
		s.ExpireTokens()
		for _, char := range []string{"🙂", "<"} { // the largest parts, as bytes and as escaped JSON
			r.Deliver(to, in, chat.Part{Text: strings.Repeat(char, r.Can.Format.Limit)})
		}
	}
}

func TestFloodControl(t *testing.T) {
	r, _ := rig(t, api.Options{FloodControl: true}, `{}`)
	to, _ := r.Open()
	var err error
	for err == nil {
		_, err = r.Send(to, chat.Part{Text: "again"})
	}
	if wait := r.WantFault(err, chat.Limited).Wait; wait != time.Minute {
		t.Errorf("waits %v", wait)
	}
}

func TestRefusedCardsFallBackToMarkdown(t *testing.T) {
	r, s := rig(t, api.Options{NoCards: true}, `{}`)
	to, in := r.Open()
	if shown := r.Deliver(to, in, question("Type /approve k3x9qd")); len(shown.Buttons) > 0 {
		t.Errorf("shown as %+v", shown)
	}
	r.Deliver(to, in, question("second"))
	_, err := r.Send(to, chat.Part{Text: "working", Preview: true})
	r.WantFault(err, chat.Refused)
	if calls := s.Calls(fake.Send); calls != 3 || !strings.Contains(r.Logged(), "Card.Instance.Write") {
		t.Errorf("%d calls, want one card and two texts; logged %q", calls, r.Logged())
	}
}

func TestGuestIsAnsweredByWebhook(t *testing.T) {
	r, s := rig(t, api.Options{}, `{}`)
	r.Start()
	s.SayWith(s.Address(1, "hello"), api.Fields{"senderStaffId": "", "senderId": "$:guest"})
	got := r.Next()
	if got.Sender.ID != "$:guest" {
		t.Errorf("received %+v", got)
	}
	r.Deliver(got.Reply, s.Direct(1), question("May I"))
}

func TestOnlyPressesOnOurCardsCount(t *testing.T) {
	r, s := rig(t, api.Options{}, `{}`)
	to, in := r.Open()
	shown := r.Deliver(to, in, question("May I"))
	r.Stop() // a card outlives its adapter
	r.Start()
	s.Press(s.User(1), fake.Message{ID: "forged", In: in}, shown.Buttons[0])
	s.Press(s.User(2), shown, shown.Buttons[0])
	s.Press(s.User(1), shown, chat.Button{Command: "a prompt"})
	s.Press(s.User(1), shown, chat.Button{Command: "/deny k3x9qd"})
	if got := r.Next(); got.Text != "/deny k3x9qd" || strings.Count(r.Logged(), "skipped") != 3 {
		t.Errorf("received %+v, logged %q", got, r.Logged())
	}
}

func TestSettings(t *testing.T) {
	r, s := rig(t, api.Options{}, `{"atSender": true, "interactiveCards": {"statusCard": {"enabled": false}}}`)
	r.Start()
	if r.Can.EditEvery != 0 || !r.Can.Buttons {
		t.Errorf("can %+v", r.Can)
	}
	to := r.Hear(fake.Inbound{From: s.User(1), In: s.Group(1), Text: "hi", Mention: true}).Reply
	if got := r.Deliver(to, s.Group(1), chat.Part{Text: "answer"}).Text; got != "answer\n@"+string(s.User(1).ID) {
		t.Errorf("shown as %q", got)
	}
}

func TestMessageKinds(t *testing.T) {
	r, s := rig(t, api.Options{}, `{}`)
	r.Start()
	for _, c := range []struct {
		fields, text, quote string
		files               []string
	}{
		{fields: `{"msgtype":"audio","content":{"downloadCode":"c","recognition":"spoken","duration":4000}}`, text: "spoken"},
		{fields: `{"msgtype":"video","content":"{\"downloadCode\":\"c\"}"}`, files: []string{"video.mp4"}},
		{fields: `{"msgtype":"richText","content":{"richText":[{"text":"@Demo "},{"text":"see"},{"type":"picture","downloadCode":"c"}]}}`,
			text: "see", files: []string{"image.jpg"}},
		{fields: `{"msgtype":"richText","content":{"richText":[{"text":"@Demo\nnever push"}]}}`, text: "never push"},
		{fields: `{"msgtype":"richText","content":{"richText":[{"text":"@Demo\u3000看这个"}]}}`, text: "看这个"},
		{fields: `{"text":{"content":" sum","repliedMsg":{"msgType":"file","content":{"downloadCode":"c","fileName":"a.csv"}}}}`,
			text: "sum", files: []string{"a.csv"}},
		{fields: `{"text":{"content":"why","repliedMsg":{"content":"bare"}}}`, text: "why", quote: "bare"},
		{fields: `{"text":{"content":"odd","repliedMsg":{"content":{"text":[1]}}}}`, text: "odd"},
		{fields: `{"msgtype":"richText","content":{"richText":[{"text":"and this?"}],"repliedMsg":{"msgType":"text","content":{"text":"earlier"}}}}`,
			text: "and this?", quote: "earlier"},
		{fields: `{"msgtype":"interactiveCard","content":{"biz_custom_action_url":"https://example.com/doc"}}`, text: "https://example.com/doc"},
	} {
		in := fake.Inbound{From: s.User(1), In: s.Group(1), Mention: true}
		fields := api.Fields{"text": nil}
		r.Must(json.Unmarshal([]byte(c.fields), &fields))

		s.SayWith(in, fields)
		got := r.Next()
		var files []string
		for _, file := range got.Attachments {
			files = append(files, file.Name)
		}
		if got.Text != c.text || got.Spoken != (c.text == "spoken") || !slices.Equal(files, c.files) || (got.Quote != nil) != (c.quote != "") || got.Quote != nil && got.Quote.Text != c.quote {
			t.Errorf("%s arrived as %+v", c.fields, got)
		}
	}
}
