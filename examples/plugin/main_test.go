package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/plugin"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// TestContract builds the plugin, and runs it as a worker does.
func TestContract(t *testing.T) {
	executable := filepath.Join(t.TempDir(), "plugin")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", executable, ".")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	adaptertest.Run(t, adaptertest.Subject{
		Start: startService,
		New: func(config chat.Config, timing wire.Timing) (_ chat.Adapter, err error) {
			if timing.Silence > 0 {
				shorter := settings{TimeoutMs: int(timing.Silence.Milliseconds())}
				if err = json.Unmarshal(config.Options, &shorter); err == nil {
					config.Options, err = json.Marshal(shorter)
				}
			}
			if err != nil {
				return nil, err
			}
			return plugin.Factory([]string{executable})(config)
		},
	})
}

// service is the chat service, as a fake.Platform.
type service struct {
	*fake.Core
	token string
}

func startService() fake.Platform {
	token := rand.Text()
	s := service{token: token, Core: fake.NewCore(fake.Spec{
		Type: "example", Traits: fake.Traits{Direct: true, Redelivery: true, StatesWait: true}, Secrets: []string{token},
		Settings: func(url string) map[string]any { return map[string]any{"url": url, "token": token} },
	})}
	routes := http.NewServeMux()
	routes.Handle("GET /me", s.route(fake.Connect, func(*http.Request) any { return map[string]string{"id": "bot"} }))
	routes.Handle("GET /messages", s.route(fake.Receive, s.poll))
	routes.Handle("POST /messages", s.route(fake.Send, s.send))
	s.Start(routes)
	return s
}

// route answers with what serve returns, or refuses the request if that is nil.
func (s service) route(op fake.Op, serve func(*http.Request) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		refuse := func(fault fake.Fault) {
			w.Header().Set("Retry-After", strconv.Itoa(int(fault.Wait.Seconds())))
			w.WriteHeader(map[fake.FaultKind]int{fake.Outage: 502, fake.RateLimit: 429, fake.Revoked: 401, fake.Forbidden: 403}[fault.Kind])
		}
		if r.Header.Get("Authorization") != "Bearer "+s.token {
			refuse(fake.Fault{Kind: fake.Revoked})
			return
		}
		s.Serve(w, op, "", refuse, func(w http.ResponseWriter) {
			if answer := serve(r); answer == nil {
				w.WriteHeader(http.StatusBadRequest)
			} else if err := json.NewEncoder(w).Encode(answer); err != nil {
				panic(http.ErrAbortHandler)
			}
		})
	}
}

func (s service) poll(r *http.Request) any {
	after, _ := strconv.Atoi(r.FormValue("after"))
	s.AckThrough(after)
	wait := 25 * time.Second
	if r.FormValue("wait") == "0" {
		wait = 0
	}
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	link := s.Link(r)
	defer link.Close()
	page := []map[string]any{}
	for _, e := range link.Next(ctx, after, 100) {
		message := map[string]any{"seq": e.Seq, "kind": "text", "id": e.ID, "from": e.From.ID, "text": e.Text}
		if e.Garbled {
			message["kind"] = "sticker"
		}
		page = append(page, message)
	}
	return page
}

func (s service) send(r *http.Request) any {
	var m struct{ To, Text, Key string }
	if json.NewDecoder(r.Body).Decode(&m) != nil || utf8.RuneCountInString(m.Text) > 2000 {
		return nil
	}
	posted, _ := s.Post(fake.Message{In: fake.Place{Chat: chat.ID(m.To)}, Text: m.Text, Key: m.Key})
	return map[string]any{"id": posted.ID}
}
