package manager_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/manager"
)

func (r *rig) startWithServe(names ...any) {
	r.settings["serve"] = object{"channels": names}
	r.save()
}

func TestExplicitSelectionWinsAndFailsFast(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.startWithServe("a")
		r.boot("b", "bad")
		if err := r.shutDown(); err == nil || !strings.Contains(err.Error(), "bad: no answer") {
			t.Errorf("got %v", err)
		}
		r.expect()
	})
}

func TestRestoreSkipsBadNamesAndOtherWorkspaces(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.write(filepath.Join(r.roots[1], ".chanfleet", "settings.json"), `{"serve": {"channels": ["b"]}}`)
		r.startWithServe("", " a2", "a", "c\u200b")
		r.boot()
		r.expect("a")
		if log := r.log.String(); strings.Count(log, "skipped in serve.channels") != 3 || !strings.Contains(log, "[3]") {
			t.Errorf("log: %s", log)
		}
	})
}

func TestDaemonOutlivesAFailedRestore(t *testing.T) {
	for _, name := range []string{"bad", "unknown"} {
		scenario(t, func(t *testing.T, r *rig) {
			r.startWithServe(name)
			r.boot()
			if r.expect(); len(r.State().SettingsProblems) != 1 || !strings.Contains(r.log.String(), "serve.channels was not restored") {
				t.Errorf("%+v", r.State())
			}
			if got := r.set("a"); got.State.SettingsProblems != nil {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestRestoreThatLeavesAWorkerBehindIsFatal(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.startWithServe("bad")
		r.world.hideExits = true
		r.boot()
		if err := r.shutDown(); !errors.Is(err, child.ErrUnconfirmed) || !strings.Contains(err.Error(), "not restored") {
			t.Errorf("got %v", err)
		}
		r.expect("bad")
		r.crash("bad")
	})
}

func TestBootStartsWorkspacesSideBySideWithinALimit(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.startWithServe("a", "b", "c")
		r.holdStarts()
		r.boot()
		r.expect("a", "b", "c")
		time.Sleep(r.config.Timeouts.Boot + time.Second)
		if err := r.shutDown(); err == nil || !strings.Contains(err.Error(), "the boot took longer") {
			t.Errorf("got %v", err)
		}
		r.expect()
	})
}

func TestShutdownAbortsRefusesDrainsAndStops(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		r.holdStarts()
		begun, queued := r.queueSet("a", "b"), r.queueSet("c")
		began := time.Now()
		ended := queue(r.shutDown)
		r.refused(<-begun, manager.Draining)
		r.refused(<-queued, manager.Draining)
		r.setFails(manager.Draining, "a")
		r.expect("a")
		r.must(<-ended)
		r.expect()
		want := []string{"start [a]", "start [b]", "stop [b]", "drain worker", "drain agents", "stop [a]"}
		if took := time.Since(began); took != 10*time.Second || !slices.Equal(r.world.journal, want) || !slices.Equal(r.world.retained, []string{"a"}) {
			t.Errorf("took %s for %q, and kept the turns of %q", took, r.world.journal, r.world.retained)
		}
	})
}

func TestShutdownBringsBackAWorkerThatWasBeingReplaced(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		gate := r.holdStarts()
		begun := r.queueSet("a", "a2")
		ended := queue(r.shutDown)
		r.refused(<-begun, manager.Draining)
		close(gate)
		r.must(<-ended)
		r.expect()
		want := []string{"start [a]", "stop [a]", "start [a a2]", "stop [a a2]", "start [a]", "drain worker", "drain agents", "stop [a]"}
		if !slices.Equal(r.world.journal, want) {
			t.Errorf("got %q", r.world.journal)
		}
	})
}

func TestShutdownBringsBackAWorkerThatAwaitedItsRestart(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		r.crash("a")
		r.crash("a")
		r.must(r.shutDown())
		if want := []string{"start [a]", "start [a]", "start [a]", "drain worker", "drain agents", "stop [a]"}; !slices.Equal(r.world.journal, want) {
			t.Errorf("got %q", r.world.journal)
		}
	})
}

func TestShutdownReplacesAWorkerThatDiesDrainingOnce(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a", "b")
		ended := queue(r.shutDown)
		r.crash("a")
		r.expect("a", "b")
		r.crash("a")
		r.expect("b")
		r.must(<-ended)
		r.expect()
		if want := []string{"start [a]", "drain worker", "drain agents", "stop [b]"}; !slices.Equal(r.world.journal[4:], want) {
			t.Errorf("got %q", r.world.journal)
		}
	})
}
