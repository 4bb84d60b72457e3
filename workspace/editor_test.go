package workspace_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

func change(config string, secrets ...string) settings.Change {
	c := settings.Change{Config: []byte(config), Secrets: map[string]settings.SecretChange{}}
	for pair := range slices.Chunk(secrets, 2) {
		c.Secrets[pair[0]] = settings.SecretChange{Operation: settings.Replace, Value: pair[1]}
	}
	return c
}

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	m := newMachine(t, "a")
	m.options.Environ = []string{"BOT=1:canary"}
	m.write("dotfiles/settings.json", `// Bots
{
    "channels": {
        "old": {"type": "web"}, // unused
        "ops": {
            "type": "telegram",
            "botToken": "$BOT", // from the shell
            "operators": [1],
            "allowedUsers": [
                1, // day shift
                2, // night shift
                3 // weekend
            ]
        }
    }
}
`)
	m.write("a/.chanfleet/README", "")
	m.check(os.Symlink(m.path("dotfiles/settings.json"), m.path(fileA)))
	editor := m.start().Editor(m.path("a"))
	view := must(editor.View())
	if got := view.Channels["ops"].Secrets["token"]; got != (settings.SecretState{Present: true, Source: "environment"}) {
		t.Errorf("the token shows as %+v", got)
	}
	stale := view.Revision
	view = must(editor.Put(view.Revision, "ops", change(`{"type": "telegram", "operators": [1], "allowedUsers": [1, 3, 4], "model": "m"}`)))
	view = must(editor.Delete(view.Revision, "old"))
	view = must(editor.SetStartup(view.Revision, "ops", true))
	m.check(editor.AddOperator("ops", "4"))
	_, err := editor.Delete(stale, "ops")
	m.refused(err, workspace.ErrConflict)
	want := `// Bots
{
    "channels": {
        "ops": {
            "type": "telegram",
            "botToken": "$BOT", // from the shell
            "operators": [1, "4"],
            "allowedUsers": [
                1, // day shift
                3, // weekend
                4
            ],
            "model": "m"
        }
    },
    "serve": {
        "channels": [
            "ops"
        ]
    }
}
`
	if got := m.read("dotfiles/settings.json"); got != want || !view.Channels["ops"].StartsWithServe {
		t.Errorf("got\n%s", got)
	}
	if mode := must(os.Stat(m.path(fileA))).Mode(); mode != 0o600 {
		t.Errorf("the mode is %v", mode)
	}
}

func TestSecretsStayOutOfTheWorkspace(t *testing.T) {
	m := newMachine(t, "a")
	r := m.start()
	editor := r.Editor(m.path("a"))
	const config = `{"type": "telegram", "webhooks": {"sources": {"ci": {"targets": {}}}}}`
	must(editor.Put("", "ops", change(config, "token", "1:first-canary", "webhooks.sources.ci.secret", "hook-canary", "proxy", "http://me:canary@host")))
	for _, token := range []string{`$a canary$PATH #1`, `"canary"`, `it's\n-canary`} {
		view := must(editor.Put("", "ops", change(string(must(editor.View()).Channels["ops"].Config), "token", token)))
		if ch := must(r.Load().Channel("ops")); ch.Secrets[0] != token || ch.Webhooks["ci"].Secret != "hook-canary" || ch.Proxy != "http://me:canary@host" {
			t.Errorf("saved %s, got %+v", token, ch)
		}
		if shown := m.read(fileA) + string(view.Channels["ops"].Config); strings.Contains(shown, "canary") {
			t.Errorf("a secret shows in %s", shown)
		}
	}
	must(editor.Delete("", "ops"))
	if left := m.read("home/secrets.env"); strings.Contains(left, "canary") {
		t.Errorf("unused secrets stay: %s", left)
	}
}

func TestViewHidesLiteralSecrets(t *testing.T) {
	m := newMachine(t, "a")
	m.write(fileA, `{"channels": {"d": {"type": "dws", "auth2": {"password": "canary"}}, "c": {"type": "telegram",
		"token": "canary", "token": "canary", "botToken": "canary", "proxy": "http://me:canary@host",
		"agent": {"env": {"API_KEY": "canary"}}, "webhooks": {"sources": {"s": {"secret": "canary"}}}}}}`)
	for name, instance := range must(m.start().Editor(m.path("a")).View()).Channels {
		if strings.Contains(string(instance.Config), "canary") || len(instance.Secrets) == 0 {
			t.Errorf("%s shows as %s", name, instance.Config)
		}
	}
}

func TestRefusedEditChangesNothing(t *testing.T) {
	m := newMachine(t, "a")
	const text = `{"channels": {"ops": {"type": "telegram", "token": "1:x"}}}`
	m.write(fileA, text)
	m.write("qwen/settings.json", `{"channels": {"theirs": {"type": "web"}}}`)
	r := m.start()
	editor := r.Editor(m.path("a"))
	for _, c := range []struct {
		name   string
		change settings.Change
		kind   error
	}{
		{"a/b", change(`{"type": "web"}`), settings.ErrName},
		{"ops", change(`{"type": "telegram", "botToken": "1:y"}`), settings.ErrSecret},
		{"ops", change(`{"type": "telegram"}`, "model", "m"), settings.ErrSecret},
		{"ops", change(`{"type": "telegram"}`, "token", ""), settings.ErrSecret},
		{"ops", change(`{"type": "telegram", "dmPolicy": "x"}`, "token", "1:y"), settings.ErrConfig},
		{"ops", change(`{"type": "telegram", "cwd": "/"}`), settings.ErrConfig},
		{"ops", change(`{"type": "telegram"}`, "token", "$UNSET"), settings.ErrConfig},
		{"ops", change(`null`), settings.ErrConfig},
		{"ops", settings.Change{Config: []byte(`{"type": "telegram"}`), Secrets: map[string]settings.SecretChange{"token": {Operation: settings.Clear}}}, settings.ErrConfig},
	} {
		_, err := editor.Put("", c.name, c.change)
		m.refused(err, c.kind)
	}
	_, err := editor.Delete("", "theirs")
	m.refused(err, settings.ErrNotFound)
	_, err = r.EditorOf(must(r.Load().Channel("theirs")))
	m.refused(err, settings.ErrNotFound, "never writes")
	if _, err := os.Stat(m.path("home/secrets.env")); err == nil || m.read(fileA) != text {
		t.Error("a refused edit wrote something")
	}
}

func TestConcurrentEditsAllHold(t *testing.T) {
	m := newMachine(t, "a")
	var wg sync.WaitGroup
	for i := range 8 {
		editor := m.start().UserEditor()
		wg.Go(func() {
			must(editor.Put("", fmt.Sprint("c", i), change(`{"type": "telegram"}`, "token", fmt.Sprint(i, ":x"))))
		})
	}
	wg.Wait()
	if names := must(m.resolve("all"))[0].Names(); len(names) != 8 {
		t.Errorf("got %q", names)
	}
}
