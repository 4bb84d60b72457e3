package manager_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
)

func TestSelectionKeepsUnchangedWorkers(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot()
		r.expect()
		if got := r.set(" a ", "a"); !got.Created || !got.Changed || got.Replaced || !slices.Equal(got.State.Selection.Names, []string{"a"}) {
			t.Errorf("first: %+v", got)
		}
		first := r.workerOf("a")
		if got := r.set("a"); got.Created || got.Changed || got.Replaced {
			t.Errorf("the same again: %+v", got)
		}
		if got := r.set("b", "a"); !got.Changed || !got.Replaced || r.workerOf("a") != first {
			t.Errorf("one more: %+v", got)
		}
		if holder, _, _ := lease.Inspect(r.world.home); len(holder.Workers) != 2 || holder.Workers[0].PID != first.Status().PID {
			t.Errorf("lease: %+v", holder)
		}
		if got, err := r.Reload(r.ctx); err != nil || !got.Worker.Primary || r.workerOf("a") == first {
			t.Errorf("reload: %+v, %v", got, err)
		}
		for _, changed := range []bool{true, false} {
			if got, err := r.Stop(r.ctx); err != nil || got.Changed != changed || got.State.Enabled {
				t.Errorf("stop: %+v, %v", got, err)
			}
			r.expect()
		}
		_, err := r.Reload(r.ctx)
		r.refused(err, manager.WorkerNotEnabled)
	})
}

func TestAllIsPrimaryOnlyAndMayBePartial(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot()
		got, err := r.Set(r.ctx, fleetstate.Selection{Mode: fleetstate.SelectAll})
		r.must(err)
		r.expect("a", "a2", "bad")
		if failures := got.State.Workers[0].StartupFailures; !got.Partial || len(failures) != 1 || failures[0].Channel != "bad" || failures[0].Phase != "connect" {
			t.Errorf("%+v", got)
		}
	})
}

func TestRefusalsChangeNothing(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.settings["trustedFolders"] = r.roots[:2]
		r.settings["channels"].(object)["anywhere"] = object{"type": "telegram", "token": "2:secret"}
		r.settings["channels"].(object)["twin"] = object{"type": "telegram", "token": "1:secret-of-a", "cwd": r.roots[1]}
		r.edit("a2", "senderPolicy", "sometimes")
		r.boot("a")
		first := r.workerOf("a")
		r.setFails(manager.InvalidSelection)
		r.setFails(manager.InvalidSelection, "all")
		r.setFails(manager.InvalidSelection, "a", "all")
		r.setFails(manager.InvalidSelection, " ")
		r.setFails(manager.ChannelWorkspaceMismatch, "unknown")
		r.setFails(manager.AmbiguousWorkspace, "anywhere")
		r.setFails(manager.UntrustedWorkspace, "c")
		if got := r.setFails(manager.StartFailed, "a2"); got.StartupFailures != nil || got.State == nil || !*got.RolledBack {
			t.Errorf("a wrong setting: %+v", got)
		}
		if got := r.setFails(manager.StartFailed, "a", "twin"); !strings.Contains(got.Message, `"a"`) || !strings.Contains(got.Message, `"twin"`) {
			t.Errorf("one bot twice: %v", got)
		}
		if r.expect("a"); r.workerOf("a") != first {
			t.Error("the worker was replaced")
		}
	})
}

func TestHeldLeaseIsAConflict(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		held, err := lease.Acquire(r.world.home, lease.Record{Owner: lease.Channel})
		r.must(err)
		r.boot()
		if got := r.setFails(manager.ServiceConflict, "a"); got.Holder.Owner != lease.Channel || got.Holder.PID == 0 || r.world.pids != 0 {
			t.Errorf("%+v", got)
		}
		held.Release()
		r.set("a")
	})
}

func TestFailureRestoresLastGoodSettingsBeforeItReturns(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		r.edit("a", "token", revoked)
		r.edit("a", "webhooks", object{"sources": object{"ci": object{"secret": "hook-secret-0123456789", "targets": object{"ops": object{"chatId": "5", "senderId": "ci"}}}}})
		gate := r.holdStarts()
		put := r.queueSet("a", "b")
		if state := r.State(); state.Transition != fleetstate.Reconciling || len(state.PendingSelection.Names) != 2 || len(r.Channels()[0].Webhooks) > 0 {
			t.Errorf("on the way: %+v", state)
		}
		gate <- struct{}{}
		gate <- struct{}{}
		if synctest.Wait(); r.State().Transition != fleetstate.RollingBack {
			t.Errorf("undoing: %+v", r.State())
		}
		close(gate)
		got := r.refused(<-put, manager.StartFailed)
		if !*got.RolledBack || len(got.StartupFailures) != 1 || got.StartupFailures[0].WorkspaceCwd != r.roots[0] {
			t.Errorf("%+v", got)
		}
		r.expect("a")
		for _, state := range []fleetstate.State{*got.State, r.State()} {
			if w := state.Workers[0]; len(state.Workers) != 1 || len(w.Channels) != 1 || w.StartupFailures != nil || state.PendingSelection != nil {
				t.Errorf("afterwards: %+v", state)
			}
		}
		if len(r.Channels()[0].Webhooks) > 0 || !slices.Equal(r.world.retained, []string{"a"}) {
			t.Errorf("routes %v, turns kept for %q", r.Channels()[0].Webhooks, r.world.retained)
		}
	})
}

func TestUnconfirmedExitKeepsTheLeaseAndStartsNothing(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		r.world.with(func() { r.world.hideExits = true })
		r.setFails(manager.StopFailed, "a2")
		r.setFails(manager.StopFailed, "a")
		_, err := r.Stop(r.ctx)
		if got := r.refused(err, manager.StopFailed); got.State.Workers[0].State != fleetstate.WorkerFailed || r.world.pids != 1 {
			t.Errorf("%+v after %d starts", got.State, r.world.pids)
		}
		r.expect("a")
		r.crash("a")
		if r.expect("a"); r.State().Workers[0].State != fleetstate.WorkerRunning {
			t.Errorf("once the exit was seen: %+v", r.State())
		}
	})
}

func TestRollbackWaitsForAnUnconfirmedWorkerThatHasTheBot(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot("a")
		r.world.with(func() { r.world.hideExits, r.world.spared = true, 1 })
		r.edit("a", "cwd", r.roots[1])
		if got := r.setFails(manager.StartFailed, "a", "bad"); *got.RolledBack || got.RollbackError == "" {
			t.Errorf("%+v", got)
		}
		r.crash("bad")
		if r.expect("a"); r.workerOf("a").spec.Dir != r.roots[1] {
			t.Fatal("the bot has a second worker")
		}
		r.crash("a")
		if r.expect("a"); r.workerOf("a").spec.Dir != r.roots[0] {
			t.Error("the rollback was not finished")
		}
	})
}

func TestCallerWhoLeavesIsDroppedOnlyWhileQueued(t *testing.T) {
	scenario(t, func(_ *testing.T, r *rig) {
		r.boot()
		gate := r.holdStarts()
		var leave context.CancelFunc
		r.ctx, leave = context.WithCancel(r.ctx)
		begun, queued := r.queueSet("a"), r.queueSet("b")
		leave()
		<-queued
		close(gate)
		r.must(<-begun)
		synctest.Wait()
		r.expect("a")
	})
}

func TestTheOnlyConnectedChannelCanBeStopped(t *testing.T) {
	scenario(t, func(_ *testing.T, r *rig) {
		r.boot("a", "bad")
		r.must(r.StopChannel(r.ctx, r.roots[0], "a"))
		r.expect("bad")
	})
}

func TestManagingOneChannel(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.boot()
		r.refused(r.RestartChannel(r.ctx, r.roots[0], "a"), manager.WorkerNotEnabled)
		r.refused(r.StartChannel(r.ctx, r.roots[0], "b"), manager.OwnerMismatch)
		for name, root := range map[string]string{"a": r.roots[0], "a2": r.roots[0], "b": r.roots[1]} {
			r.must(r.StartChannel(r.ctx, root, name))
		}
		a, b := r.workerOf("a"), r.workerOf("b")
		r.must(r.RestartChannel(r.ctx, r.roots[0], "a"))
		r.refused(r.StopChannel(r.ctx, r.roots[0], "b"), manager.OwnerMismatch)
		r.write(r.world.home.Settings(), "{broken")
		r.must(r.StopChannel(r.ctx, r.roots[0], "a2"))
		if r.expect("a", "b"); r.workerOf("a") == a || r.workerOf("b") != b {
			t.Error("the wrong workers were replaced")
		}
		r.must(r.Edit(r.ctx, manager.Edit{Root: r.roots[1], Removed: "b", Save: func() error {
			delete(r.settings["channels"].(object), "b")
			r.save()
			return nil
		}}))
		r.expect("a")
		r.must(r.StopChannel(r.ctx, r.roots[0], "a"))
		r.expect()
	})
}
