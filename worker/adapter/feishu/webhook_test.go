package feishu_test

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/feishu"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestWebhookContract(t *testing.T) {
	const noLink = "a webhook keeps no link to the platform"
	adaptertest.Run(t, adaptertest.Subject{
		New:   feishu.NewTimed,
		Start: func() fake.Platform { return api.Start(api.Options{Webhook: true}) },
		Skip:  map[string]string{"reconnect": noLink, "half-open link": noLink, "revoked credential": noLink},
	})
}

func TestForgedCallbacksAreRefused(t *testing.T) {
	r, s := rig(t, api.Options{Webhook: true})
	r.Start()
	r.Must(s.Challenge(r.Ctx))
	event := fake.Event{ID: "om_forged", At: time.Now(), Inbound: s.Address(1, "forged")}
	payload := s.Payload(event)
	genuine := api.Seal(s.EncryptKey, payload)
	event.At = event.At.Add(-25 * time.Hour)
	unsigned := func(payload string) api.Callback {
		return api.Callback{Header: http.Header{}, Body: api.Seal(s.EncryptKey, []byte(payload)).Body}
	}
	for name, forged := range map[string]api.Callback{
		"empty":                 {Header: http.Header{}},
		"not encrypted":         {Header: genuine.Header, Body: payload},
		"half a block":          {Header: genuine.Header, Body: []byte(`{"encrypt":"AAAA"}`)},
		"unsigned":              unsigned(string(payload)),
		"another's signature":   {Header: genuine.Header, Body: api.Seal(s.EncryptKey, payload).Body},
		"wrong key":             api.Seal("guess", payload),
		"wrong token":           api.Seal(s.EncryptKey, bytes.ReplaceAll(payload, []byte(s.VerificationToken), []byte("guess"))),
		"challenge wrong token": unsigned(`{"type":"url_verification","challenge":"c","token":"guess"}`),
		"replayed a day later":  api.Seal(s.EncryptKey, s.Payload(event)),
	} {
		status, body, err := s.Call(r.Ctx, forged)
		if err != nil || status != http.StatusUnauthorized || string(body) != "refused\n" {
			t.Errorf("%s: answered %d %q (%v)", name, status, body, err)
		}
	}
	if got := r.Hear(s.Address(1, "real")); got.Text != "real" {
		t.Errorf("received %+v", got)
	}
	if lines := strings.Count(r.Logged(), "refusing a callback"); lines == 0 || lines > 6 {
		t.Errorf("%d log lines for 9 forgeries", lines)
	}
}

func TestWebhookNeedsBothSecrets(t *testing.T) {
	for _, only := range []string{"verificationToken", "encryptKey"} {
		options := api.Fields{"clientId": "id", "clientSecret": "secret", "webhookPort": 9000, only: "set"}.String()
		if _, err := feishu.New(chat.Config{Options: json.RawMessage(options)}); err == nil || !strings.Contains(err.Error(), "forge") {
			t.Errorf("with only %s: %v", only, err)
		}
	}
}

func TestTakenPortNamesTheKey(t *testing.T) {
	r, s := rig(t, api.Options{Webhook: true})
	taken, err := net.Listen("tcp", s.WebhookAddress())
	r.Must(err)
	defer taken.Close()
	r.Build()
	if err := r.Adapter.Receive(r.Ctx, r.Inbox); err == nil || !strings.Contains(err.Error(), "webhookPort") {
		t.Errorf("got %v", err)
	}
}
