package daemon

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace"
)

func TestOnlyAYesTrustsAndIsNotAskedAgain(t *testing.T) {
	registry, err := workspace.NewRegistry(workspace.Options{Home: home.Home{Dir: t.TempDir()}, Folders: []string{t.TempDir(), t.TempDir(), t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	for _, round := range []struct {
		answers   string
		questions int
	}{{"\n Y\r\n", 3}, {"no\nmaybe\n", 2}} {
		var asked strings.Builder
		if err := askTrust(strings.NewReader(round.answers), &asked, registry); err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(asked.String(), "[y/N]"); got != round.questions {
			t.Errorf("%d questions, want %d", got, round.questions)
		}
		for i, w := range registry.Load().Workspaces() {
			if w.Trusted != (i == 1) {
				t.Errorf("workspace %d is trusted: %v", i, w.Trusted)
			}
		}
	}
}
