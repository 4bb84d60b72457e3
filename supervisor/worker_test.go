package supervisor_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/supervisor"
)

func send(t *testing.T, w *supervisor.Worker, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(w.Status().PID, signal); err != nil {
		t.Fatal(err)
	}
}

func TestStopEndsEveryKindOfWorker(t *testing.T) {
	for quirk, signal := range map[string]string{"plain": "", "frozen": "", "shares-stderr": "", "ignores-term": "SIGKILL"} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, quirk, "ok")
			if signal != "" {
				r.config.Timeouts.Term = 50 * time.Millisecond
			}
			w := r.start()
			if quirk == "frozen" {
				send(t, w, syscall.SIGSTOP)
			}
			if err := w.Stop(); err != nil {
				t.Fatal(err)
			}
			if exit := w.Status().Exit; exit == nil || exit.Signal != signal || syscall.Kill(w.Status().PID, 0) == nil {
				t.Errorf("exit: %+v", exit)
			}
		})
	}
}

// hidden is a group whose exit is not seen until reveal is closed.
type hidden struct {
	supervisor.Group
	reveal chan struct{}
}

func (h hidden) Wait() *os.ProcessState {
	<-h.reveal
	return h.Group.Wait()
}

func (h hidden) Stop(grace child.Grace) error {
	err := h.Group.Stop(grace)
	select {
	case <-h.reveal:
		return err
	default:
		return child.ErrUnconfirmed
	}
}

func TestHiddenExitStaysUnconfirmedUntilItIsSeen(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "ok")
	spawn, reveal := r.config.Spawn, make(chan struct{})
	r.config.Spawn = func(cmd *exec.Cmd) (supervisor.Process, error) {
		process, err := spawn(cmd)
		process.Group = hidden{process.Group, reveal}
		return process, err
	}
	w := r.start()
	for range 2 {
		if err := w.Stop(); !errors.Is(err, child.ErrUnconfirmed) || w.Status().Exit != nil {
			t.Errorf("Stop: %v, exit %+v", err, w.Status().Exit)
		}
	}
	close(reveal)
	<-w.Done()
}

func TestSilentWorkerIsKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "ok")
	r.config.Timeouts.Heartbeat, r.config.Timeouts.Silence = 20*time.Millisecond, 3*time.Second
	w := r.start()
	select {
	case <-w.Done():
		t.Fatalf("a worker with a heartbeat ended: %+v", w.Status().Exit)
	case <-time.After(r.config.Timeouts.Silence * 5 / 4):
	}
	send(t, w, syscall.SIGSTOP)
	<-w.Done()
	if s := w.Status(); s.LastHeartbeat.IsZero() || s.StaleAt.IsZero() || s.Exit.Signal != "SIGKILL" || !strings.Contains(s.Exit.Reason, "heartbeat") {
		t.Errorf("%+v, exit %+v", s, s.Exit)
	}
}

func TestWatchReachesTheWorker(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "ok")
	w := r.worker()
	w.Watch(true)
	if err := w.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := <-r.events; got != "true" {
		t.Fatalf("started with watch %s", got)
	}
	w.Watch(false)
	for got := <-r.events; got != "false"; got = <-r.events {
		t.Log("watch is still", got)
	}
}

func TestEveryLogSinkIsRedactedByWholeLines(t *testing.T) {
	for _, format := range []supervisor.LogFormat{supervisor.LogText, supervisor.LogJSON} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "plain", "logs")
			r.config.LogFormat = format
			r.start()
			for _, want := range []string{"split [redacted] end", "xx[redacte", "swapped stderr [redacted]", "swapped stdout [redacted]"} {
				r.await(want, func() bool { return strings.Contains(r.logged(), want) })
			}
			for line := range strings.Lines(r.logged()) {
				if strings.Contains(line, secret[:6]) || len(line) > 17<<10 || format == supervisor.LogJSON && !json.Valid([]byte(line)) {
					t.Errorf("logged %.200q", line)
				}
			}
		})
	}
}

func TestPolicy(t *testing.T) {
	var decision supervisor.Decision
	policy, now := supervisor.DefaultPolicy(), time.Now()
	for i, step := range []struct {
		since, after time.Duration
		restart      bool
	}{
		{0, 0, true},
		{time.Minute, time.Second, true},
		{time.Minute, 5 * time.Second, true},
		{time.Minute, 15 * time.Second, true},
		{time.Minute, 30 * time.Second, false},
		{3 * time.Minute, 5 * time.Second, true}, // All but two exits have expired.
		{time.Hour, 0, true},
	} {
		now = now.Add(step.since)
		decision = policy.Next(decision.Exits, now)
		if decision.Failed == step.restart || decision.After != step.after || (decision.Reason == "") != step.restart {
			t.Errorf("exit %d: %+v", i, decision)
		}
	}
}

// The test stops its own process, so it must not run beside others.
func TestAPauseOfTheWholeMachineKillsNoWorker(t *testing.T) {
	r := newRig(t, "plain", "ok")
	r.config.Timeouts.Heartbeat, r.config.Timeouts.Silence = 50*time.Millisecond, 2*time.Second
	w := r.start()
	pause := fmt.Sprintf("kill -STOP %d %d; sleep 2.5; kill -CONT %[1]d; sleep 0.1; kill -CONT %[2]d", os.Getpid(), w.Status().PID)
	_ = exec.Command("sh", "-c", pause).Run() // The last kill fails if the worker is gone, which shows below.
	for woke := time.Now(); w.Status().LastHeartbeat.Before(woke); time.Sleep(time.Millisecond) {
		if exit := w.Status().Exit; exit != nil {
			t.Fatal(exit.Reason)
		}
	}
}
