// Package e2e_test drives the real binaries as people in a chat would.
package e2e_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

// start runs one Telegram channel named "bot".
func start(t *testing.T, keys rig.Keys, agentFlags ...string) (*rig.Fleet, *rig.Bot) {
	t.Helper()
	f, bot := prepare(t, keys, agentFlags...)
	f.Start()
	return f, bot
}

func prepare(t *testing.T, keys rig.Keys, agentFlags ...string) (*rig.Fleet, *rig.Bot) {
	t.Helper()
	t.Parallel()
	f := rig.New(t, agentFlags...)
	return f, f.Telegram("bot", keys)
}

func say(text string) string { return scripted.Do("say", text) }

// ids lists users for a setting.
func ids(bot *rig.Bot, users ...int) []string {
	list := make([]string, len(users))
	for i, n := range users {
		list[i] = string(bot.User(n).ID)
	}
	return list
}

// turn runs a turn that answers with its name, and returns its prompt.
func turn(f *rig.Fleet, p *rig.Person, name string) scripted.Prompt {
	f.T.Helper()
	p.Ask(say(name), name)
	return f.Agent.Await(say(name))
}

// hold starts a turn that answers with its name once the gate of that name opens.
func hold(f *rig.Fleet, p *rig.Person, name string) scripted.Prompt {
	f.T.Helper()
	p.Say("@@wait(" + name + ") " + say(name))
	return f.Agent.Await("@@wait(" + name + ")")
}

func ran(f *rig.Fleet, part string, times int) {
	f.T.Helper()
	if got := len(f.Agent.Prompts(part)); got != times {
		f.T.Errorf("%d prompts had %q, want %d", got, part, times)
	}
}

func shown(t *testing.T, p *rig.Person, part string, times int) {
	t.Helper()
	if got := strings.Count(p.Transcript(), part); got != times {
		t.Errorf("%q shows %d times, want %d:\n%.2000s", part, got, times, p.Transcript())
	}
}

// contains checks that text has the parts, in order.
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing or out of order in:\n%.2000s", part, text)
			return
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.2000s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
