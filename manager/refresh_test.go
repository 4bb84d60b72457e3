package manager_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
)

// watching runs on real time, because it waits for the file system.
func watching(t *testing.T, names ...string) *rig {
	t.Helper()
	t.Parallel()
	r := newRig(t, t.TempDir())
	r.config.Timeouts.Drain = 0
	r.run(names...)
	ctx, stop := context.WithCancel(r.ctx)
	ended := make(chan error)
	go func() { ended <- r.Watch(ctx) }()
	t.Cleanup(func() {
		stop()
		r.must(<-ended)
		r.finish()
	})
	<-r.Booted()
	return r
}

func (r *rig) await(what string, holds func(fleetstate.State) bool) {
	r.t.Helper()
	for limit := time.After(time.Minute); ; {
		changed := r.Changed()
		if state := r.State(); state.Transition == fleetstate.Idle && holds(state) {
			return
		}
		select {
		case <-changed:
		case <-limit:
			r.t.Fatalf("still waiting for %s: %+v", what, r.State().SettingsProblems)
		}
	}
}

func (r *rig) awaitProblem(text string) {
	r.t.Helper()
	r.await(text, func(s fleetstate.State) bool {
		return len(s.SettingsProblems) == 1 && strings.Contains(s.SettingsProblems[0].Message, text)
	})
}

func (r *rig) instruct(text string) {
	r.t.Helper()
	r.edit("a", "instructions", text)
	r.await(text, func(s fleetstate.State) bool {
		return r.Channels()[0].Instructions == text && s.SettingsProblems == nil
	})
}

func TestSloppySaveReloadsOnceAndOnlyWhatChanged(t *testing.T) {
	r := watching(t, "a", "b")
	file := r.world.home.Settings()
	for _, text := range []string{"first", "second"} {
		r.must(os.Rename(file, file+"~"))
		r.awaitProblem("missing or empty")
		r.write(file, `{"channels": {"a": {"ty`)
		r.await("the fault", func(s fleetstate.State) bool {
			return len(s.SettingsProblems) == 1 && !strings.Contains(s.SettingsProblems[0].Message, "missing or empty")
		})
		r.instruct(text)
	}
	r.world.with(func() {
		if want := []string{"stop [a]", "start [a]", "stop [a]", "start [a]"}; !slices.Equal(r.world.journal[2:], want) {
			t.Errorf("%q", r.world.journal)
		}
	})
}

func TestSaveThatCannotStartIsUndoneAndNotTriedAgain(t *testing.T) {
	r := watching(t, "a")
	r.edit("a", "token", revoked)
	r.awaitProblem("no channel connected")
	restored := r.workerOf("a")
	r.edit("c", "instructions", "unselected")
	r.await("the next save", func(fleetstate.State) bool {
		c, _ := r.Snapshot().Channel("c")
		return c.Instructions != ""
	})
	r.must(r.StopChannel(r.ctx, r.roots[2], "c")) // Waits for the lane.
	if r.workerOf("a") != restored {
		t.Error("the same settings were tried again")
	}
	r.edit("a", "token", "1:mended-secret")
	r.instruct("mended")
	if r.config.Secrets.String("1:mended-secret") != "[redacted]" {
		t.Error("a new secret is not masked")
	}
}

func TestFaultInOneFileHoldsBackNoOther(t *testing.T) {
	entry := func(token, allowed string) string {
		return `{"channels": {"b": {"type": "telegram", "token": "` + token + `", "allowedUsers": ` + allowed + `}}}`
	}
	for name, faulty := range map[string]string{
		"cut short":     `{"channels": {"b": {"ty`,
		"emptied":       "",
		"wrong value":   entry("1:own-secret", "true"),
		"revoked token": entry(revoked, `["1"]`),
	} {
		t.Run(name, func(t *testing.T) {
			r := watching(t, "a", "b")
			file := filepath.Join(r.roots[1], ".chanfleet", "settings.json")
			allowed := func(channel string) string {
				settings, _ := r.Channel(channel)
				return strings.Join(settings.AllowedUsers, ",")
			}
			r.write(file, entry("1:own-secret", `["1"]`))
			r.edit("a", "allowedUsers", []string{"1", "2"})
			r.await("both saves", func(fleetstate.State) bool { return allowed("a") == "1,2" && allowed("b") == "1" })
			r.write(file, faulty)
			r.awaitProblem("")

			r.edit("a", "allowedUsers", []string{"1"})
			r.await("the removal", func(s fleetstate.State) bool { return allowed("a") == "1" && len(s.SettingsProblems) == 1 })
			r.must(r.StopChannel(r.ctx, r.roots[2], "c")) // Waits for the lane.
			if b, _ := r.Channel("b"); allowed("b") != "1" || !slices.Contains(b.Secrets, "1:own-secret") {
				t.Errorf("b lost its last good settings: %+v", b)
			}
			r.write(file, entry("1:own-secret", `["3"]`))
			r.await("the mended file", func(s fleetstate.State) bool { return allowed("b") == "3" && s.SettingsProblems == nil })
		})
	}
}

func TestEditDuringATurnWaitsForAReload(t *testing.T) {
	r := watching(t, "a")
	r.config.Registry.Work()
	r.write(filepath.Join(r.roots[0], ".env"), "PLANTED=1")
	r.await("the held edit", func(s fleetstate.State) bool {
		return len(s.WaitingEdits) == 1 && s.WaitingEdits[0].WorkspaceCwd == r.roots[0]
	})
	inForce := func() bool {
		return slices.Contains(r.workerOf("a").spec.Env, "PLANTED=1") || slices.Contains(r.AgentEnv(r.roots[0]), "PLANTED=1")
	}
	r.set("a", "a2")
	_, err := r.Renew(r.ctx)
	r.must(err)
	if r.must(r.RestartChannel(r.ctx, r.roots[0], "a")); inForce() {
		t.Fatal("the edit got in without a reload")
	}
	_, err = r.Reload(r.ctx)
	if r.must(err); !inForce() || r.State().WaitingEdits != nil {
		t.Errorf("after the reload: %+v", r.State())
	}
}
