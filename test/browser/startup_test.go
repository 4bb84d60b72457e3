//go:build browser

package browser

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

// startWithFirst runs a daemon with no --channel, and the one channel that `channel add` gave it.
func startWithFirst(t *testing.T) (*rig.Fleet, *page) {
	t.Parallel()
	f := rig.New(t)
	f.AddWorkspace("side")
	f.Save()
	for _, args := range [][]string{{"trust"}, {"add", "first", "--type=web"}} {
		if output, err := f.Command("channel", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	f.Boot("--log-level=info")
	p := open(t, loginLink(f))
	p.visit("Channels")
	return f, p
}

// addWebChat opens and fills the form of the nth workspace.
func (p *page) addWebChat(n int, name string) {
	p.t.Helper()
	p.click(fmt.Sprintf("section.card:nth-of-type(%d) button", n), "Add channel")
	p.fill("[name=name]", name)
	p.choose("[name=type]", "web")
}

func (p *page) saveWithStartup(on bool) {
	p.t.Helper()
	p.see("[name=startup]", "")
	if eval[bool](p, "document.querySelector('[name=startup]').checked") != on {
		p.click("[name=startup]", "")
	}
	p.click("dialog button", "Save")
	p.seeNo("dialog", "")
}

func wantAfterRestart(f *rig.Fleet, want ...string) {
	f.T.Helper()
	f.Stop()
	f.Boot("--log-level=info")
	state, err := f.API.State(f.Context())
	f.Must(err)
	var running []string
	for _, worker := range state.Workers {
		running = append(running, worker.Channels...)
	}
	if slices.Sort(running); !slices.Equal(running, want) {
		f.T.Errorf("after a restart %q run, want %q", running, want)
	}
}

func TestRemovingOneBotLeavesTheOtherToStart(t *testing.T) {
	f, p := startWithFirst(t)
	p.addWebChat(1, "second")
	p.saveWithStartup(true)
	p.click("button", "Remove first")
	p.click("dialog button", "Remove")
	p.seeNo(".row[data-key=first]", "")
	wantAfterRestart(f, "second")
}

func TestAnUntickedBotDoesNotStart(t *testing.T) {
	f, p := startWithFirst(t)
	p.addWebChat(1, "second")
	p.saveWithStartup(true)
	p.click("button", "Edit first")
	p.saveWithStartup(false)
	wantAfterRestart(f, "second")
}

func TestABotOfAnotherWorkspaceStartsWithTheDaemon(t *testing.T) {
	f, p := startWithFirst(t)
	p.addWebChat(2, "second")
	p.saveWithStartup(true)
	wantAfterRestart(f, "first", "second")
}

func TestABotThatWasAddedAndStartedComesBack(t *testing.T) {
	f, p := startWithFirst(t)
	p.addWebChat(1, "second")
	p.click("dialog button", "Save")
	p.click("button", "Start second")
	p.see(".row[data-key=second]", "connected")
	wantAfterRestart(f, "first", "second")
}
