package voice

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/env"
)

func TestEndpoints(t *testing.T) {
	for path, want := range map[string]string{
		"": "/v1/audio/transcriptions", "/openai/v1/": "/openai/v1/audio/transcriptions",
		"/v1/audio/transcriptions": "/v1/audio/transcriptions", "/inference": "/inference",
	} {
		if got := endpoint(path); got != want {
			t.Errorf("%q: got %q", path, got)
		}
	}
}

func TestAnswersOfAService(t *testing.T) {
	file := chat.File{Path: filepath.Join(t.TempDir(), "voice.ogg"), Name: "voice.ogg"}
	if err := os.WriteFile(file.Path, []byte("OggS"), 0o600); err != nil {
		t.Fatal(err)
	}
	type answer struct {
		status int
		body   string
	}
	for want, answers := range map[string][]answer{
		"Run the tests. Then push.":  {{200, `{"text":" Run the tests.\n Then push.\n"}`}},
		"after a pause":              {{429, `{}`}, {200, `{"text":"after a pause"}`}},
		"no transcript (status 200)": {{200, `{"error":"failed to read audio data"}`}},
		"no transcript (status 404)": {{404, `<html>`}},
		"refused the key":            {{401, `{}`}},
		"no speech":                  {{200, `{"text":" [BLANK_AUDIO]\n"}`}},
	} {
		next := make(chan answer, len(answers))
		for _, a := range answers {
			next <- a
		}
		close(next)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			a := <-next
			w.WriteHeader(a.status)
			_, _ = io.WriteString(w, a.body)
		}))
		got, err := Listener{Env: env.Env{Log: slog.New(slog.DiscardHandler)}, Service: config.Transcribe{URL: server.URL}}.transcribe(t.Context(), file)
		if server.Close(); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
