package chaos_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

var (
	scaleChats      = flag.Int("chats", 300, "how many chats TestScale opens with one bot")
	scaleWorkspaces = flag.Int("workspaces", 3, "how many workspaces TestScale runs, each with a bot")
)

const (
	// keptAlive is how many idle connections an adapter may hold on to for a while.
	keptAlive = 32
	// perChatKB allows for a chat's session, which is kept for half an hour.
	perChatKB = 3
	// perAddressKB allows for what the daemon keeps with it, in order to deliver the agent's later words.
	perAddressKB = 1
)

// TestScale loads one worker, and expects it and the daemon to let go afterwards.
func TestScale(t *testing.T) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("this reads memory and descriptors from /proc")
	}
	f := rig.New(t)
	bots := []*rig.Bot{f.Telegram("bot0", nil)}
	for n := 1; n < *scaleWorkspaces; n++ {
		bots = append(bots, f.Telegram(fmt.Sprint("bot", n), rig.Keys{"cwd": f.AddWorkspace(fmt.Sprint("repo", n))}))
	}
	f.Start()
	for i, bot := range bots {
		word := fmt.Sprint("hello-", i, ".")
		bot.Person(1).Ask(scripted.Do("say", word), word)
		if got := f.Agent.Await(word).Cwd; got != f.Workspaces[i] {
			t.Errorf("%s worked in %s", bot.Name, got)
		}
	}
	busy := bots[0]
	workerGoroutines := quitWorker(f, busy.Name)
	busy.Person(1).Ask("@@say(again)", "again")
	pid := f.Worker(busy.Name).PID
	daemon, worker := measure(f, f.PID()), measure(f, pid)
	daemonGoroutines := metric(f, "go_goroutines")

	flood(f, busy)

	t.Logf("daemon: at first %+v, after the load %+v", daemon, measure(f, f.PID()))
	t.Logf("worker: at first %+v, after the load %+v", worker, measure(f, pid))
	awaitNear(f, "daemon", f.PID(), daemon, footprint{5<<10 + (perChatKB+perAddressKB)**scaleChats, 5})
	awaitNear(f, "worker", pid, worker, footprint{11<<10 + perChatKB**scaleChats, 5 + keptAlive})
	f.Eventually("the daemon's goroutines to end", func() bool { return metric(f, "go_goroutines") <= daemonGoroutines+10 })
	t.Logf("daemon: %d goroutines at first, %d when idle", daemonGoroutines, metric(f, "go_goroutines"))
	busy.Person(1).Ask("@@say(prompt-) @@count", "prompt-3") // The first chat still has its session.

	idle := quitWorker(f, busy.Name)
	t.Logf("worker: %d goroutines at first, %d when idle", workerGoroutines, idle)
	if idle > workerGoroutines+10+2*keptAlive {
		t.Error("the worker kept its goroutines")
	}
	f.Stop()
	if left := processesIn(f.Workspaces); left != nil {
		t.Errorf("the processes %v are left", left)
	}
}

// flood opens all chats at once, and has one of them get a megabyte.
func flood(f *rig.Fleet, bot *rig.Bot) {
	const pieces = 150_000
	reader := bot.Person(2)
	reader.Say(fmt.Sprintf("@@chunks(%d) @@say(finis)", pieces))
	people := make([]*rig.Person, *scaleChats)
	for i := range people {
		people[i] = bot.Person(10 + i)
		bot.Say(people[i].Inbound(fmt.Sprintf("@@say(for-%d.)", i)))
	}
	for i, p := range people {
		p.Sees(fmt.Sprintf("for-%d.", i))
	}
	whole := reader.Await("the long reply", func(m fake.Message) bool { return m.File != nil })
	if got := string(whole.File.Data); !slices.Equal(strings.Fields(got), strings.Fields(scripted.Chunks(pieces)+"finis")) {
		f.T.Errorf("the long reply is not whole: it has %d bytes", len(got))
	}
}

// footprint is what a process holds. Memory is its own, without the program's pages.
type footprint struct{ KB, Descriptors int }

func measure(f *rig.Fleet, pid int) footprint {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	f.Must(err)
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	f.Must(err)
	return footprint{figure(f, string(status), "RssAnon:"), len(descriptors)}
}

// awaitNear waits until a process holds little more than at the start. SQLite's cache
// and the runtime's books do not shrink, and the race detector frees nothing.
func awaitNear(f *rig.Fleet, name string, pid int, start, more footprint) {
	f.T.Helper()
	info, _ := debug.ReadBuildInfo()
	raced := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	limit := footprint{start.KB + more.KB, start.Descriptors + more.Descriptors}
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		now := measure(f, pid)
		if (raced || now.KB <= limit.KB) && now.Descriptors <= limit.Descriptors {
			f.T.Logf("%s: when idle %+v", name, now)
			return
		}
		if time.Now().After(deadline) {
			f.T.Fatalf("the idle %s holds %+v, want at most %+v", name, now, limit)
		}
	}
}

func metric(f *rig.Fleet, name string) int {
	_, page := f.HTTP(http.MethodGet, "/metrics", "")
	return figure(f, page, name)
}

// figure reads the number on the line that begins with name.
func figure(f *rig.Fleet, text, name string) int {
	match := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindStringSubmatch(text)
	if match == nil {
		f.T.Fatalf("no %s in:\n%s", name, text)
	}
	n, err := strconv.Atoi(match[1])
	f.Must(err)
	return n
}

// quitWorker counts a worker's goroutines in the dump that SIGQUIT makes it print,
// and waits for its successor.
func quitWorker(f *rig.Fleet, channel string) int {
	from, pid := len(f.Log()), f.Worker(channel).PID
	f.Must(syscall.Kill(pid, syscall.SIGQUIT))
	f.Eventually("a new worker", func() bool { return strings.Contains(f.Log()[from:], "worker running") })
	n := len(regexp.MustCompile(`(?m)^goroutine \d+ `).FindAllString(f.Log()[from:], -1))
	if n == 0 {
		f.T.Fatal("the log has no dump of the worker's goroutines")
	}
	return n
}
