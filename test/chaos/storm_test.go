package chaos_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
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
	// slept is set once the whole fleet has been frozen past the heartbeat.
	slept bool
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
		chaos.DaemonTerminated:  s.terminateDaemon,
		"daemon frozen":         func(b blow) bool { return s.signal(b, s.fleet.PID(), syscall.SIGSTOP) },
		"settings saved":        s.save,
		"reload":                s.reload,
		"channel deselected":    s.deselect,
		"platform down":         s.outage(fake.Outage),
		"sends get 5xx":         s.inject(fake.Fault{Kind: fake.Outage, Op: fake.Send}),
		"sends get 429":         s.inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Send, Wait: time.Second}),
		"sends lose the answer": s.loseAnswers,
		"proxy's error pages":   s.outage(fake.ErrorPage),
		"daemon killed in boot": s.killInBoot,
		"store deleted":         s.deleteStore,
		"memory capped":         s.capMemory,
		"all frozen for long":   s.freezeAll,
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
		routines.Wake(s.cue)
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
