package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/chaos"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/test/rig"
)

var (
	messages = flag.Int("messages", 500, "how many messages TestChaos sends to the agent, at least")
	seedFlag = flag.Uint64("seed", 0, "the seed of TestChaos's messages and faults; 0 picks one")
)

const (
	chats = 100
	// longRun is how many messages make a run long enough for the slow faults.
	longRun = 5000
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestChaos(t *testing.T) {
	seed := *seedFlag
	if seed == 0 {
		seed = rand.Uint64N(1e9) + 1
	}
	t.Logf("seed %d", seed)
	began := time.Now()
	f := rig.New(t)
	bots := addBots(f)
	people := seat(f, bots, seed)
	f.Start()
	jobs := addJobs(f, bots)

	ctx, leave := context.WithCancel(t.Context())
	var watching, talking sync.WaitGroup
	defer watching.Wait()
	defer talking.Wait()
	defer leave()
	storm := newStorm(f, bots, people, seed)
	var unsent atomic.Int64
	unsent.Store(int64(*messages))
	for _, p := range people {
		watching.Go(func() { p.decide(ctx) })
		talking.Go(func() { p.talk(ctx, &unsent, storm.cue) })
	}
	talked := make(chan struct{})
	go func() {
		talking.Wait()
		close(talked)
	}()
	record := chaos.Record{Faults: storm.rage(talked)}

	for _, j := range jobs {
		record.Schedules = append(record.Schedules, j.cancel(f))
	}
	settle(f, people)
	record.Ran = f.Agent.Prompts("")
	for _, p := range people {
		p.Shown = shown(p.bot, p.place)
		p.retryAll()
	}
	settle(f, people)
	record.Reran = f.Agent.Prompts("")[len(record.Ran):]
	for _, p := range people {
		p.Reshown = shown(p.bot, p.place)[len(p.Shown):]
		record.Chats = append(record.Chats, &p.Chat)
	}
	f.Stop()
	record.Left = processesIn(f.Workspaces)
	report(t, record, time.Since(began))
}

// bot is a channel, and the folder that owns it.
type bot struct {
	*rig.Bot
	mode, folder string
}

// addBots gives each dispatch mode a workspace, and puts Feishu beside the first.
// Every bot may use every workspace, and a group shares its session.
func addBots(f *rig.Fleet) (bots []bot) {
	f.AddWorkspace("shop")
	f.AddWorkspace("blog")
	keys := func(mode, folder string) rig.Keys {
		others := slices.DeleteFunc(slices.Clone(f.Workspaces), func(dir string) bool { return dir == folder })
		return rig.Keys{"dispatchMode": mode, "cwd": folder, "workspaces": others, "sessionScope": "chat_thread", "groups": rig.Keys{}}
	}
	for i, mode := range []string{"followup", "collect", "steer"} {
		bots = append(bots, bot{f.Telegram(mode, keys(mode, f.Workspaces[i])), mode, f.Workspaces[i]})
	}
	// Its agent takes messages into a running turn. The other bots' groups steer by a cancel.
	f.Channels["steer"]["agent"] = f.Agent.Setting("-steering")
	return append(bots, bot{f.Add("keyed", feishu.Start(feishu.Options{}), keys("followup", f.Workspaces[0])), "followup", f.Workspaces[0]})
}

// seat spreads the chats over the bots. Every fifth is a group of two, which the
// settings bind to a workspace and give a dispatch mode.
func seat(f *rig.Fleet, bots []bot, seed uint64) (people []*person) {
	for n := 1; n <= chats; n++ {
		b := bots[n%len(bots)]
		p := &person{
			Chat: b.chat(n), bot: b, dice: rand.New(rand.NewPCG(seed, uint64(n))), firstN: n * 1_000_000,
			users: []fake.User{b.User(n)}, place: b.Direct(n), folder: b.folder, folders: f.Workspaces,
		}
		if n%5 == 1 && n < chats/2 {
			p.agent = f.Agent
		}
		if n%5 == 0 {
			mode := bots[n%3].mode
			p.users, p.place, p.folder = append(p.users, b.User(n+chats)), b.Group(n), f.Workspaces[n/15%3]
			p.Steers = mode == "steer"
			f.Channels[b.Name]["groups"].(rig.Keys)[string(p.place.Chat)] = rig.Keys{"workspace": filepath.Base(p.folder), "dispatchMode": mode}
		}
		people = append(people, p)
	}
	return people
}

func (b bot) chat(n int) chaos.Chat {
	return chaos.Chat{Name: fmt.Sprint(b.Name, "/", n), Channel: b.Name, Steers: b.mode == "steer", Idempotent: b.Type() == "feishu"}
}

func shown(b bot, in fake.Place) []fake.Message {
	return slices.DeleteFunc(b.Messages(in), rig.IsPreview)
}

// settle waits until all that was sent has been taken in and dealt with. It mends
// nothing: the fleet has to come back by itself.
func settle(f *rig.Fleet, people []*person) {
	f.T.Helper()
	for _, p := range people {
		ctx := f.Context()
		for _, id := range p.sentSoFar() {
			f.Must(p.bot.AwaitAck(ctx, id))
		}
	}
	awaitIdle(f)
}

// awaitIdle wants two idle readings in a row, since work can move from one count to
// another during the first.
func awaitIdle(f *rig.Fleet) {
	f.T.Helper()
	var before, now bool
	f.Eventually("every channel to be idle", func() bool {
		before, now = now, idle(f)
		return before && now
	})
}

func idle(f *rig.Fleet) bool {
	status, err := f.API.Status(f.T.Context())
	f.Must(err)
	var idlers int
	for _, w := range status.Runtime.ChannelWorkers {
		for _, a := range w.Adapters {
			if q := a.Queue; q != nil && q.Running+q.Queued == 0 && q.Outbox == q.Held {
				idlers++
			}
		}
	}
	return idlers == len(f.Channels)
}
