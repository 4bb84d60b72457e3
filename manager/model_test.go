package manager_test

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
)

// model is what a person expects: the last selection that was accepted holds. The
// world itself notes a second worker for a workspace or a bot, and a missing lease.
type model struct {
	*rig
	selected []string
}

// request is a call, and the selection that holds after it has succeeded.
type request struct {
	call  func() error
	after func(before []string) []string
}

func (m *model) draw(t *rapid.T) request {
	switch rapid.SampledFrom([]string{"PUT", "PUT", "DELETE", "reload"}).Draw(t, "request") {
	case "PUT":
		names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "a2", "b", "c", "bad"}), 1, 4, rapid.ID).Draw(t, "names")
		return request{func() error { _, err := m.Set(m.ctx, selection(names...)); return err }, func([]string) []string { return names }}
	case "DELETE":
		return request{func() error { _, err := m.Stop(m.ctx); return err }, func([]string) []string { return nil }}
	}
	return request{func() error { _, err := m.Reload(m.ctx); return err }, slices.Clone[[]string]}
}

// requests queues several calls behind a blocked lane, with a probe after each. A
// probe sees the effect of exactly the calls before it only if the order is kept.
func (m *model) requests(t *rapid.T) {
	unblock := make(chan struct{})
	probe := func(look func()) <-chan error {
		return queue(func() error {
			return m.Edit(m.ctx, manager.Edit{Save: func() error { look(); return os.ErrInvalid }})
		})
	}
	probe(func() { <-unblock })
	requests := make([]request, rapid.IntRange(1, 3).Draw(t, "count"))
	for i := range requests {
		requests[i] = m.draw(t)
	}
	outcomes, seen := make([]<-chan error, len(requests)), make([][]string, len(requests))
	for i, request := range requests {
		outcomes[i] = queue(request.call)
		probe(func() { seen[i] = namesIn(m.State().Selection) })
	}
	if rapid.Bool().Draw(t, "crash meanwhile") {
		m.crashOne(t)
	}
	close(unblock)
	synctest.Wait()
	for i, request := range requests {
		if <-outcomes[i] == nil {
			m.selected = request.after(m.selected)
		}
		if !slices.Equal(seen[i], m.selected) {
			t.Fatalf("after request %d the selection was %q, want %q", i, seen[i], m.selected)
		}
	}
}

func namesIn(selection *fleetstate.Selection) []string {
	if selection == nil {
		return nil
	}
	return selection.Names
}

func (m *model) crashOne(t *rapid.T) {
	if w := m.workerOf(rapid.SampledFrom([]string{"a", "a2", "b", "c", "bad"}).Draw(t, "victim")); w != nil {
		w.die()
	}
}

func (m *model) check(t *rapid.T) {
	synctest.Wait()
	state, alive := m.State(), m.world.workers()
	if len(m.world.breaches) > 0 || !slices.Equal(namesIn(state.Selection), m.selected) || state.Transition != fleetstate.Idle {
		t.Fatalf("breaches %q, state %+v, want %q", m.world.breaches, state, m.selected)
	}
	if want := len(alive) > 0 || m.selected != nil; m.world.leased() != want {
		t.Fatalf("the lease is held: %v", !want)
	}
	for _, w := range alive {
		i := slices.IndexFunc(state.Workers, func(shown fleetstate.Worker) bool { return shown.PID == w.Status().PID })
		if i < 0 || state.Workers[i].State == fleetstate.WorkerRunning && !slices.Contains(m.selected, w.spec.Channels[0].Name) {
			t.Fatalf("the worker of %q is unknown or unwanted: %+v", names(w.spec.Channels), state)
		}
	}
}

func TestModel(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			dir, _ := os.MkdirTemp(base, "") //nolint:usetesting // A rapid.T has no TempDir.
			m := &model{rig: newRig(t, dir)}
			m.boot()
			defer m.finish()
			t.Repeat(map[string]func(*rapid.T){
				"":         m.check,
				"requests": m.requests,
				"crash":    m.crashOne,
				"wait":     func(t *rapid.T) { time.Sleep(time.Duration(rapid.IntRange(1, 400).Draw(t, "seconds")) * time.Second) },
				"move": func(t *rapid.T) {
					m.edit(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "channel"), "cwd", m.roots[rapid.IntRange(0, 2).Draw(t, "to")])
				},
				"trouble": func(t *rapid.T) {
					trouble := rapid.SampledFrom([]string{"none", "none", "outage", "hidden exits"}).Draw(t, "trouble")
					m.world.with(func() {
						m.world.outage, m.world.hideExits = trouble == "outage", trouble == "hidden exits"
						m.world.spared = m.world.pids * rapid.IntRange(0, 1).Draw(t, "of new workers only")
					})
				},
			})
		})
	})
}
