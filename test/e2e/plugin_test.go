package e2e_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestKilledPluginTakesDownOnlyItsChannel(t *testing.T) {
	f, bot := prepare(t, nil)
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir+"/", "github.com/chanfleet/chanfleet/examples/plugin")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	// The launcher notes the plugin's PID, and starts none while there is such a note.
	launcher, note := filepath.Join(dir, "launch"), filepath.Join(dir, "pid")
	f.Must(os.WriteFile(launcher, fmt.Appendf(nil, "set -eC\necho $$ > %q\nexec %q\n", note, filepath.Join(dir, "plugin")), 0o600))
	f.Settings["plugins"] = rig.Keys{"example": rig.Keys{"command": "/bin/sh", "args": []string{launcher}, "secrets": []string{"token"}}}
	p := f.Add("team", startExampleService(), nil).Person(1)
	f.Start()
	turn(f, p, "before")
	hold(f, p, "running")
	settle(f)

	worker := f.Worker("team").PID
	noted, err := os.ReadFile(note)
	f.Must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(noted)))
	f.Must(err)
	f.Must(syscall.Kill(pid, syscall.SIGKILL))
	f.AwaitWorker("only the plugin's channel to be down", func(w api.Worker) bool { return slices.Equal(w.Channels, []string{"bot"}) })
	f.Agent.Open("running")
	turn(f, bot.Person(1), "unharmed")

	f.Must(os.Remove(note))
	p.Sees("running")
	turn(f, p, "after")
	equal(t, "chat", p.Transcript(), "before\nrunning\nafter\n")
	equal(t, "worker", f.Worker("team").PID, worker)
	ran(f, "@@wait(running)", 1)
}

// startExampleService is the least that examples/plugin needs of its chat service.
func startExampleService() fake.Platform {
	token := rand.Text()
	core := fake.NewCore(fake.Spec{
		Type: "example", Traits: fake.Traits{Direct: true, Redelivery: true}, Secrets: []string{token},
		Settings: func(url string) map[string]any { return map[string]any{"url": url, "token": token} },
	})
	routes := http.NewServeMux()
	route := func(pattern string, answer func(*http.Request) any) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+token {
				w.WriteHeader(http.StatusUnauthorized)
			} else if json.NewEncoder(w).Encode(answer(r)) != nil {
				panic(http.ErrAbortHandler)
			}
		})
	}
	route("GET /me", func(*http.Request) any { return rig.Keys{"id": "example-bot"} })
	route("GET /messages", func(r *http.Request) any {
		var page []rig.Keys
		after, _ := strconv.Atoi(r.FormValue("after"))
		if core.AckThrough(after); r.FormValue("wait") == "0" {
			return page
		}
		link := core.Link(r)
		defer link.Close()
		for _, e := range link.Next(r.Context(), after, 100) {
			page = append(page, rig.Keys{"seq": e.Seq, "kind": "text", "id": e.ID, "from": e.From.ID, "text": e.Text})
		}
		return page
	})
	route("POST /messages", func(r *http.Request) any {
		var m struct{ To, Text, Key string }
		if json.NewDecoder(r.Body).Decode(&m) != nil {
			panic(http.ErrAbortHandler)
		}
		posted, _ := core.Post(fake.Message{In: fake.Place{Chat: chat.ID(m.To)}, Text: m.Text, Key: m.Key})
		return rig.Keys{"id": posted.ID}
	})
	core.Start(routes)
	return core
}
