package manager_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/manager"
)

func TestRestoredSelectionOutlastsAnOutageAndAnExplicitOneDoesNot(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.startWithServe("a", "b")
		r.world.outage = true
		r.boot()
		if r.expect("a", "b"); r.State().SettingsProblems != nil {
			t.Errorf("%+v", r.State())
		}
	})
	scenario(t, func(t *testing.T, r *rig) {
		r.world.outage = true
		r.boot("a")
		if err := r.shutDown(); err == nil {
			t.Error("the boot succeeded")
		}
	})
}

func TestOneFaultyChannelKeepsNoOtherFromBeingRestored(t *testing.T) {
	for name, fault := range map[string]object{"settings": {"senderPolicy": "nonsense"}, "credentials": {"token": revoked}, "twin": {"token": "1:secret-of-a"}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, r *rig) {
				for key, value := range fault {
					r.edit("b", key, value)
				}
				r.startWithServe("a", "b", "c")
				r.boot()
				r.expect("a", "c")
				state := r.State()
				if !slices.Equal(state.Selection.Names, []string{"a", "c"}) || len(state.SettingsProblems) != 1 || !strings.Contains(state.SettingsProblems[0].Message, "part of serve.channels") {
					t.Errorf("%+v", state)
				}
			})
		})
	}
}

func TestChangeThatFailsItsCheckStopsNoWorker(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.config.CheckWorker = func(string) error { return errors.New("the disk is full") }
		r.boot("a")
		_, err := r.Reload(r.ctx)
		if refusal := r.refused(err, manager.StartFailed); !strings.Contains(refusal.Message, "the disk is full") || !slices.Equal(r.world.journal, []string{"start [a]"}) {
			t.Errorf("%v after %q", err, r.world.journal)
		}
	})
}

func TestHandoverKeepsAChosenSelectionAndRereadsAStoredOne(t *testing.T) {
	scenario(t, func(_ *testing.T, r *rig) {
		r.startWithServe("a")
		r.boot()
		restart := func() {
			handover, err := r.Handover(r.ctx)
			r.must(errors.Join(err, r.shutDown()))
			r.config.Handover = &handover
			r.boot()
		}
		r.startWithServe("a", "b")
		restart()
		r.expect("a", "b")
		r.set("c")
		restart()
		r.expect("c")
		_, err := r.Stop(r.ctx)
		r.must(err)
		restart()
		r.expect()
	})
}

func TestPauseReachesTheWorkersThatComeMeanwhile(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		ctx, giveUp := context.WithCancel(r.ctx)
		paused := queue(func() error { return r.Pause(ctx) })
		r.crash("a")
		if last := r.world.journal[len(r.world.journal)-2:]; !slices.Equal(last, []string{"start [a]", "drain worker"}) {
			t.Errorf("got %q", r.world.journal)
		}
		giveUp()
		if err := <-paused; !errors.Is(err, context.Canceled) {
			t.Errorf("a pause whose turn never ended gave %v", err)
		}
	})
}
