package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/test/chaos"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

const (
	// echo is how long a fault may take to be felt: by a frozen process, or by a
	// platform that has yet to get to a request from before it.
	echo = 2 * time.Second
	// drain is how long serve lets turns finish after SIGTERM.
	drain = 10 * time.Second
)

// storm deals faults from a shuffled deck. Those that last go on beside the next.
type storm struct {
	fleet  *rig.Fleet
	bots   []bot
	people []*person
	dice   *rand.Rand
	// cue lets people write just before a fault, so that it finds work under way.
	cue     chan struct{}
	lasting sync.WaitGroup
	outages atomic.Int32
	// workerEnded is when a worker was last told to end.
	workerEnded time.Time
}

// blow is one fault's share of the dice, drawn whether it is needed or not, so
// that a seed gives the same faults however the run goes.
type blow struct {
	*chaos.Fault
	bot    bot
	pick   int
	length time.Duration
}

// end marks the fault as over. Its last caller counts.
func (b blow) end() { b.To = time.Now().Add(echo) }

// mostlyShort draws a time up to limit.
func mostlyShort(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Float64() * dice.Float64() * float64(limit))
}

func newStorm(f *rig.Fleet, bots []bot, people []*person, seed uint64) *storm {
	return &storm{fleet: f, bots: bots, people: people, dice: rand.New(rand.NewPCG(seed, 0)), cue: make(chan struct{})}
}

// deck has each kind of fault. A kind reports false if it found nothing to strike.
func (s *storm) deck() map[string]func(blow) bool {
	return map[string]func(blow) bool{
		"worker killed":         s.signalWorker(syscall.SIGKILL),
		"worker terminated":     s.signalWorker(syscall.SIGTERM),
		"worker frozen":         s.signalWorker(syscall.SIGSTOP),
		"agent killed":          s.signalAgent(syscall.SIGKILL),
		"agent terminated":      s.signalAgent(syscall.SIGTERM),
		"agent frozen":          s.signalAgent(syscall.SIGSTOP),
		"daemon killed":         s.killDaemon,
		"daemon terminated":     s.terminateDaemon,
		"daemon frozen":         func(b blow) bool { return s.signal(b, s.fleet.PID(), syscall.SIGSTOP) },
		"settings saved":        s.save,
		"reload":                s.reload,
		"channel deselected":    s.deselect,
		"platform down":         s.takeDown,
		"sends get 5xx":         s.inject(fake.Fault{Kind: fake.Outage, Op: fake.Send}),
		"sends get 429":         s.inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Send, Wait: time.Second}),
		"sends lose the answer": s.inject(fake.Fault{Kind: fake.LoseAnswer, Op: fake.Send}),
		"links dropped":         func(b blow) bool { b.bot.DropLinks(); return true },
		"messages redelivered":  s.redeliver,
	}
}

// rage deals one whole deck, and more until done is closed. It returns when no fault lasts.
func (s *storm) rage(done <-chan struct{}) (faults []chaos.Fault) {
	defer s.lasting.Wait()
	deck := s.deck()
	kinds := slices.Sorted(maps.Keys(deck))
	var dealt []*chaos.Fault
	for n := 0; n < len(kinds) || !closed(done); n++ {
		if n%len(kinds) == 0 {
			s.dice.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		time.Sleep(mostlyShort(s.dice, 1400*time.Millisecond))
		s.cueAll()
		time.Sleep(mostlyShort(s.dice, 100*time.Millisecond))
		b := blow{
			Fault: &chaos.Fault{Kind: kinds[n%len(kinds)], Span: chaos.Span{From: time.Now()}, Channels: s.channels()},
			bot:   s.bots[s.dice.IntN(len(s.bots))], pick: s.dice.Int(), length: time.Duration(100+s.dice.IntN(900)) * time.Millisecond,
		}
		if b.end(); deck[b.Kind](b) {
			dealt = append(dealt, b.Fault)
		}
	}
	s.lasting.Wait()
	for _, fault := range dealt {
		faults = append(faults, *fault)
	}
	return faults
}

func (s *storm) cueAll() {
	for range s.people {
		select {
		case s.cue <- struct{}{}:
		default:
		}
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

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
		b.Channels, b.Repeats = []string{b.bot.Name}, fault.Kind == fake.LoseAnswer
		s.later(b, b.bot.Inject(fault))
		return true
	}
}

func (s *storm) takeDown(b blow) bool {
	s.outages.Add(1)
	lift := b.bot.Inject(fake.Fault{Kind: fake.Outage})
	s.later(b, func() {
		lift()
		s.outages.Add(-1)
	})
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
