package manager_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/proto/workerpb"
)

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestCrashesAreRestartedWithBackoffAndABudget(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		r.edit("a", "token", revoked) // A restart must not read this.
		r.crash("a")
		for _, delay := range []time.Duration{time.Second, 5 * time.Second, 15 * time.Second} {
			r.crash("a")
			if w := r.State().Workers[0]; w.State != fleetstate.WorkerExited || w.Signal != "SIGKILL" || time.Until(w.NextRestartAt) != delay || !r.world.leased() {
				t.Fatalf("%+v", w)
			}
			pass(delay)
		}
		r.crash("a")
		pass(29 * time.Second)
		if w := r.State().Workers[0]; w.State != fleetstate.WorkerFailed || w.RestartCount != 4 || !strings.Contains(w.Error, "channel reload") {
			t.Fatalf("%+v", w)
		}
		_, err := r.Link(r.ctx, "a")
		r.refused(err, manager.WorkerUnavailable)
		pass(time.Second)
		r.expect("a") // A worker that has failed is still tried.
		r.crash("a")
		r.edit("a", "token", "1:secret-of-a")
		if got := r.set("a"); !got.Changed || got.Replaced || r.Restarts()[r.roots[0]] != 5 {
			t.Errorf("%+v, restarts %v", got, r.Restarts())
		}
	})
}

func TestSupersededRestartIsVoid(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a", "b")
		for range 2 {
			r.crash("a")
			r.crash("b")
		}
		r.set("a")
		started := r.world.pids
		pass(time.Hour)
		if r.expect("a"); r.world.pids != started {
			t.Error("a pending restart went ahead")
		}
	})
}

func TestOutageStopsNoBotForGood(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		r.world.with(func() { r.world.outage = true })
		r.crash("a")
		pass(time.Hour)
		if r.expect("a"); r.State().Workers[0].RestartCount != 1 {
			t.Errorf("%+v", r.State())
		}
		if _, err := r.Reload(r.ctx); !*r.refused(err, manager.StartFailed).RolledBack {
			t.Errorf("%+v", err)
		}
		r.must(r.Edit(r.ctx, manager.Edit{Save: func() error {
			r.edit("a", "deniedUsers", []string{"7"})
			return nil
		}}))
		if denied := r.workerOf("a").spec.Channels[0].DeniedUsers; len(denied) != 1 {
			t.Error("the outage kept out an edit of who may talk")
		}
	})
}

func TestLinkWaitsForTheReplacement(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		_, err := r.Link(r.ctx, "b")
		r.refused(err, manager.WorkerUnavailable)
		gate := r.holdStarts()
		put := r.queueSet("a", "a2")
		_, err = r.Link(r.ctx, "a")
		r.refused(err, manager.WorkerUnavailable)

		var link manager.Link
		linked := queue(func() (err error) {
			link, err = r.Link(r.ctx, "a")
			return err
		})
		close(gate)
		r.must(errors.Join(<-put, <-linked))
		if link.Client != r.workerOf("a2").Client() || len(r.Links()) != 1 {
			t.Errorf("%+v", link)
		}
	})
}

func TestStoreCallsNeedNoRunningChannel(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		own := errors.New("the call's own")
		for i, alive := range []int{1, 2} {
			err := r.Store(r.ctx, r.roots[i], func(_ context.Context, admin workerpb.AdminClient) error {
				if admin.(client).worker.spec.Dir != r.roots[i] || len(r.world.workers()) != alive {
					t.Errorf("workspace %d: %d workers", i, len(r.world.workers()))
				}
				return own
			})
			if !errors.Is(err, own) || len(r.world.workers()) != 1 {
				t.Errorf("workspace %d: %v", i, err)
			}
		}
	})
}

func TestEventsFlowOnlyWhileSomeoneKeepsUp(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		if r.workerOf("a").watched() {
			t.Error("watched with no listener")
		}
		ctx, leave := context.WithCancel(r.ctx)
		quick, slow := r.Events(ctx), r.Events(r.ctx)
		r.crash("a")
		w := r.workerOf("a")
		const sent = 5000
		for range sent {
			w.spec.OnEvent([]byte("{}"))
			<-quick
		}
		kept := 0
		for range slow {
			kept++
		}
		if !w.watched() || kept == sent {
			t.Errorf("watched %v, %d kept for the slow listener", w.watched(), kept)
		}
		leave()
		if _, open := <-quick; open || w.watched() {
			t.Error("still watched after the last listener left")
		}
	})
}

func TestAStoreCallHoldsUpNoChange(t *testing.T) {
	scenario(t, func(_ *testing.T, r *rig) {
		r.boot("a")
		r.must(r.Store(r.ctx, r.roots[1], func(ctx context.Context, _ workerpb.AdminClient) error {
			_, err := r.Reload(ctx)
			return err
		}))
	})
}
