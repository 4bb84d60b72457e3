//go:build vendorsdk

package npm_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

const hookSecret = "canary-hook-0123456789"

// delivery is one example, with what its task must mention.
type delivery struct {
	event, payload string
	Action         string
	Repository     struct {
		Name string `json:"full_name"`
	}
	Review *struct{ State, Body string }
}

// examples reads those of github.com and of every Enterprise Server, each once.
func examples(t *testing.T) (all []delivery) {
	indexes, err := filepath.Glob(filepath.Join(packages(t), "@octokit/webhooks-examples/*/index.json"))
	must(t, err)
	seen := map[string]bool{}
	for _, index := range indexes {
		content, err := os.ReadFile(index)
		must(t, err)
		var events []struct {
			Name     string
			Examples []json.RawMessage
		}
		must(t, json.Unmarshal(content, &events))
		for _, event := range events {
			for _, example := range event.Examples {
				d := delivery{event: event.Name, payload: string(example)}
				if must(t, json.Unmarshal(example, &d)); !seen[d.event+d.payload] {
					all, seen[d.event+d.payload] = append(all, d), true
				}
			}
		}
	}
	return all
}

func (d delivery) startsNothing() bool {
	return d.event == "ping" || d.event == "pull_request_review" && d.Review.State == "commented" && d.Review.Body == ""
}

func TestEveryExampleDeliveryOfGitHubMakesAReadableTask(t *testing.T) {
	all := examples(t)
	if t.Logf("%d examples", len(all)); len(all) < 300 {
		t.Fatal("examples are missing")
	}
	f := rig.New(t)
	bot := f.Telegram("bot", nil)
	f.Channels["bot"]["webhooks"] = rig.Keys{"sources": rig.Keys{"github": rig.Keys{
		"secret": hookSecret, "targets": rig.Keys{"ops": rig.Keys{"chatId": bot.Direct(1).Chat}},
	}}}
	f.Start()

	var tasks []delivery
	for i, d := range all {
		mac := hmac.New(sha256.New, []byte(hookSecret))
		mac.Write([]byte(d.payload))
		var status int
		var answer string
		f.Eventually("room in the queue", func() bool {
			status, answer = f.HTTP(http.MethodPost, "/channels/bot/webhooks/github", d.payload, "Authorization", "",
				"X-GitHub-Event", d.event, "X-GitHub-Delivery", fmt.Sprint(i), "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
			return !strings.Contains(answer, "queue_full")
		})
		switch {
		case status == http.StatusAccepted && !d.startsNothing():
			tasks = append(tasks, d)
		case status != http.StatusOK || !d.startsNothing():
			t.Errorf("%s.%s: %d %s", d.event, d.Action, status, answer)
		}
	}

	for i, prompt := range f.Agent.AwaitN("Title: ", len(tasks)) {
		d := tasks[i]
		_, title, _ := strings.Cut(prompt.Text, "Title: ")
		title, _, _ = strings.Cut(title, "\n")
		for _, want := range []string{d.event, d.Action, d.Repository.Name} {
			if !strings.Contains(title, want) || strings.Contains(title, "<nil>") || strings.Contains(title, "map[") {
				t.Errorf("%s.%s has the title %q", d.event, d.Action, title)
			}
		}
	}
}
