package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/test/chaos"
	"github.com/chanfleet/chanfleet/test/fake"
)

// signal thaws what it freezes.
func (s *storm) signal(b blow, pid int, signal syscall.Signal) bool {
	process, err := os.FindProcess(pid)
	if err != nil || process.Signal(signal) != nil {
		return false
	}
	if b.end(); signal == syscall.SIGSTOP {
		s.later(b, func() { _ = process.Signal(syscall.SIGCONT) }) // It may have been killed meanwhile.
	}
	return true
}

func (s *storm) later(b blow, undo func()) {
	s.lasting.Go(func() {
		time.Sleep(b.length)
		undo()
		b.end()
	})
}

func (s *storm) signalWorker(signal syscall.Signal) func(blow) bool {
	return func(b blow) bool {
		// A worker that has crashed twice is spared, since its next restarts come slowly.
		workers := slices.DeleteFunc(s.workers(), func(w api.Worker) bool { return w.PID == 0 || w.RestartCount >= 2 })
		if len(workers) == 0 {
			return false
		}
		w := workers[b.pick%len(workers)]
		b.Channels, b.Repeats = w.RequestedChannels, signal == syscall.SIGKILL
		if signal != syscall.SIGSTOP {
			s.workerEnded = time.Now()
		}
		return s.signal(b, w.PID, signal)
	}
}

func (s *storm) signalAgent(signal syscall.Signal) func(blow) bool {
	return func(b blow) bool {
		// The daemon's record has only the living, so no number in it is someone else's by now.
		agents, _ := os.ReadDir(filepath.Join(s.fleet.Home.Dir, "agents"))
		if len(agents) == 0 {
			return false
		}
		pid, err := strconv.Atoi(agents[b.pick%len(agents)].Name())
		if signal != syscall.SIGSTOP {
			b.Interrupts = []chaos.Notice{chaos.AgentEnded}
		}
		return err == nil && s.signal(b, pid, signal)
	}
}

func (s *storm) killDaemon(b blow) bool {
	b.Repeats, b.Interrupts = true, []chaos.Notice{chaos.DaemonEnded}
	s.fleet.Kill()
	b.end()
	return s.boot()
}

// terminateDaemon comes in the middle of a reload every other time. It may interrupt
// turns only if they outlast the drain, if their worker dies during it, or if their
// channel cannot reach its platform.
func (s *storm) terminateDaemon(b blow) bool {
	cutOff := s.outages.Load() > 0 || time.Since(s.workerEnded) < echo ||
		slices.ContainsFunc(s.workers(), func(w api.Worker) bool { return len(w.Channels) < len(w.RequestedChannels) })
	if b.pick%2 == 0 {
		s.reload(b)
		time.Sleep(b.length / 50)
	}
	s.fleet.Stop()
	if b.end(); cutOff || time.Since(b.From) > drain {
		b.Interrupts = []chaos.Notice{chaos.DaemonEnded}
	}
	return s.boot()
}

func (s *storm) workers() []api.Worker {
	state, err := s.fleet.API.State(s.fleet.Context())
	s.fleet.Must(err)
	return state.Workers
}

// boot waits for the platforms, since a boot with --channel fails if they are down.
func (s *storm) boot() bool {
	s.lasting.Wait()
	s.fleet.Boot()
	return true
}

func (s *storm) save(b blow) bool {
	s.fleet.Channels[b.bot.Name]["instructions"] = fmt.Sprint("Edition ", b.pick)
	s.fleet.Save()
	return true
}

// operate calls the daemon beside the next faults, which may well make the call fail.
func (s *storm) operate(calls func(context.Context, *client.Client)) bool {
	ctx, daemon := s.fleet.Context(), s.fleet.API
	s.lasting.Go(func() { calls(ctx, daemon) })
	return true
}

func (s *storm) reload(blow) bool {
	return s.operate(func(ctx context.Context, daemon *client.Client) { _, _ = daemon.Reload(ctx) })
}

func (s *storm) deselect(b blow) bool {
	all := api.Selection{Mode: api.SelectNames, Names: s.channels()}
	rest := api.Selection{Mode: api.SelectNames, Names: slices.DeleteFunc(s.channels(), func(name string) bool { return name == b.bot.Name })}
	// The chat is told when its channel starts again, which may be under another daemon.
	b.Channels, b.Interrupts = []string{b.bot.Name}, []chaos.Notice{chaos.ChannelStopped, chaos.DaemonEnded}
	return s.operate(func(ctx context.Context, daemon *client.Client) {
		_, _ = daemon.Set(ctx, rest)
		b.end()
		for {
			time.Sleep(b.length)
			_, err := daemon.Set(ctx, all)
			if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != api.CodeStartFailed {
				return // It worked, or the daemon is going, and the next one boots with them all.
			}
		}
	})
}

func (s *storm) inject(fault fake.Fault) func(blow) bool {
	return func(b blow) bool {
		s.later(b, b.bot.Inject(fault))
		return true
	}
}

// loseAnswers strikes every platform, so that even a short run tries the idempotency keys.
func (s *storm) loseAnswers(b blow) bool {
	b.Repeats = true
	var lifts []func()
	for _, bot := range s.bots {
		lifts = append(lifts, bot.Inject(fake.Fault{Kind: fake.LoseAnswer, Op: fake.Send}))
	}
	s.later(b, func() {
		for _, lift := range lifts {
			lift()
		}
	})
	return true
}

func (s *storm) outage(kind fake.FaultKind) func(blow) bool {
	return func(b blow) bool {
		s.outages.Add(1)
		lift := b.bot.Inject(fake.Fault{Kind: kind})
		s.later(b, func() {
			lift()
			s.outages.Add(-1)
		})
		return true
	}
}

// killInBoot kills the daemon, and then its successor while that starts its workers.
func (s *storm) killInBoot(b blow) bool {
	b.Repeats, b.Interrupts = true, []chaos.Notice{chaos.DaemonEnded}
	s.fleet.Kill()
	s.lasting.Wait()
	s.fleet.Spawn()
	time.Sleep(b.length / 5)
	s.fleet.Kill()
	b.end()
	return s.boot()
}

// deleteStore comes while no other fault lasts, and asks for status, which has the
// worker write its store again. One that is killed before it notices loses it.
func (s *storm) deleteStore(b blow) bool {
	s.lasting.Wait()
	if s.fleet.Worker(b.bot.Name); time.Since(s.workerEnded) < echo {
		return false
	}
	s.fleet.Reload() // This waits out a saved edit, which would replace the worker too.
	s.fleet.Must(os.Rename(s.fleet.Home.State(b.bot.folder), filepath.Join(s.fleet.T.TempDir(), "gone")))
	s.fleet.HTTP(http.MethodGet, "/daemon/status", "")
	return true
}

// capMemory lets a worker have no more memory than it has, which it may not survive.
func (s *storm) capMemory(b blow) bool {
	w := s.fleet.Worker(b.bot.Name)
	lift, capped := limitMemory(w.PID)
	if capped {
		b.Channels, b.Repeats, s.workerEnded = w.RequestedChannels, true, time.Now().Add(b.length)
		s.later(b, lift)
	}
	return capped
}

// freezeAll stops the daemon, its workers and its agents for longer than a worker may
// be silent, as a sleeping laptop does. That is too long for a short run.
func (s *storm) freezeAll(b blow) bool {
	if s.slept || *messages < longRun {
		return false
	}
	s.slept = true
	s.lasting.Wait()
	before := s.fleet.Worker(b.bot.Name)
	b.length, b.Repeats = 47*time.Second, true // A send's deadline passes meanwhile.
	for _, pid := range processesIn(s.fleet.Workspaces) {
		s.signal(blow{Fault: &chaos.Fault{}, length: b.length}, pid, syscall.SIGSTOP)
	}
	s.lasting.Wait()
	b.end()
	if after := s.fleet.Worker(b.bot.Name); !after.StaleHeartbeatAt.IsZero() || strings.Contains(s.fleet.Log(), "without a heartbeat") {
		s.fleet.T.Errorf("waking killed the healthy worker %d", before.PID)
	}
	return true
}

func (s *storm) redeliver(b blow) bool {
	for _, p := range s.people {
		if sent := p.sentSoFar(); p.bot == b.bot && len(sent) > 0 {
			p.bot.Redeliver(sent[b.pick%len(sent)])
		}
	}
	return true
}

func (s *storm) channels() []string { return slices.Sorted(maps.Keys(s.fleet.Channels)) }

// processesIn lists the processes that work in these folders, as the daemon, its
// workers and its agents all do. Without /proc it finds none, and only the rig's
// own check of the agents is left.
func processesIn(folders []string) (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); slices.Contains(folders, dir) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}
