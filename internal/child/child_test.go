package child

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// family is a launcher with a child that ignores SIGTERM, and whose PID it prints.
const family = `sh -c 'trap "" TERM; echo $$; exec sleep 300' & `

// TestMain doubles as a parent that a test can kill.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "parent" {
		p, err := Ledger{Dir: os.Args[2]}.Start(exec.Command("sh", "-c", family+"echo $$; wait"))
		if err == nil {
			_, _ = io.Copy(os.Stdout, p.Stdout)
		}
		return
	}
	m.Run()
}

func start(t *testing.T, cmd *exec.Cmd) (*Process, *bufio.Reader) {
	t.Helper()
	p, err := Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = p.Stop(Grace{}), p.Stdout.Close(), p.Stderr.Close() })
	return p, bufio.NewReader(p.Stdout)
}

func shell(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

func readPID(t *testing.T, out *bufio.Reader) int {
	t.Helper()
	line, _ := out.ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func living(pid int) bool {
	s, ok := inspect(pid)
	return ok && !s.zombie
}

func dies(pid int) bool { return ceases(func() bool { return living(pid) }, time.Minute) }

func TestStopEscalates(t *testing.T) {
	for script, c := range map[string]struct {
		grace Grace
		want  string
	}{
		`echo $$; cat; exit 7`:                  {Grace{Stdin: time.Minute}, "exit status 7"},
		`echo $$; exec sleep 300`:               {Grace{Stdin: time.Millisecond, Term: time.Minute}, "signal: terminated"},
		`trap "" TERM; echo $$; exec sleep 300`: {Grace{Term: time.Millisecond}, "signal: killed"},
	} {
		p, out := start(t, shell(script))
		readPID(t, out)
		if err := p.Stop(c.grace); err != nil || p.Wait().String() != c.want {
			t.Errorf("%s: got %v and %v, want %s", script, err, p.Wait(), c.want)
		}
	}
}

func TestFrozenProcessGetsToActOnTerm(t *testing.T) {
	p, out := start(t, shell(`trap "exit 5" TERM; echo $$; while :; do sleep 1 & wait; done`))
	readPID(t, out)
	p.Signal(syscall.SIGSTOP)
	if err := p.Stop(Grace{Term: time.Minute}); err != nil || p.Wait().ExitCode() != 5 {
		t.Errorf("got %v and %v", err, p.Wait())
	}
}

func TestGroupEndsWithItsLeader(t *testing.T) {
	p, out := start(t, shell(family+"read line; echo last words"))
	straggler := readPID(t, out)
	fmt.Fprintln(p.Stdin)
	<-p.Done()
	if rest, err := io.ReadAll(out); err != nil || string(rest) != "last words\n" {
		t.Errorf("after the exit, read %q and %v", rest, err)
	}
	if !dies(straggler) {
		t.Error("the rest of the group lives on")
	}
}

func TestOutputEndsThoughAnotherProcessHoldsIt(t *testing.T) {
	ours, theirs, err := pipes()
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll(append(ours, theirs...))
	fmt.Fprint(theirs[1], "left over")
	_ = ours[1].SetReadDeadline(time.Now())
	if rest, err := io.ReadAll(&output{file: ours[1]}); err != nil || string(rest) != "left over" {
		t.Errorf("read %q and %v", rest, err)
	}
}

func TestChildOutlivesTheThreadThatAskedForIt(t *testing.T) {
	started := make(chan *Process)
	for range 10 {
		go func() {
			runtime.LockOSThread() // The thread ends with the goroutine.
			p, _ := Start(exec.Command("cat"))
			started <- p
		}()
		p := <-started
		if _, out := start(t, shell("echo $$")); readPID(t, out) == 0 {
			t.Fatal("no PID")
		}
		if err := p.Stop(Grace{Stdin: time.Minute}); err != nil || !p.Wait().Success() {
			t.Fatalf("got %v and %v", err, p.Wait())
		}
	}
}

func TestSweepEndsWhatAKilledParentLeft(t *testing.T) {
	ledger := Ledger{Dir: t.TempDir()}
	parent, out := start(t, exec.Command(os.Args[0], "parent", ledger.Dir))
	pids := []int{readPID(t, out), readPID(t, out)}
	if err := ledger.Sweep(); err != nil || !living(pids[0]) || !living(pids[1]) {
		t.Fatalf("the children of a living parent were swept: %v", err)
	}

	parent.Signal(syscall.SIGKILL)
	<-parent.Done()
	if !living(pids[0]) && !living(pids[1]) {
		t.Fatal("nothing survived, so there is nothing to test")
	}
	if err := ledger.Sweep(); err != nil || living(pids[0]) || living(pids[1]) {
		t.Errorf("a process survived the sweep: %v", err)
	}
	if left, _ := os.ReadDir(ledger.Dir); len(left) > 0 {
		t.Errorf("still on record: %v", left)
	}
}

func TestSweepSparesAReusedPID(t *testing.T) {
	ledger := Ledger{Dir: t.TempDir()}
	stranger, _ := start(t, exec.Command("cat"))
	session, _ := unix.Getsid(0)
	record, err := json.Marshal(entry{Boot: bootID(), Started: "earlier", Session: session, Parent: os.Getpid(), ParentStarted: "earlier"})
	if err != nil || os.WriteFile(ledger.path(stranger.PID()), record, 0o600) != nil {
		t.Fatal("cannot write the record")
	}
	if err := ledger.Sweep(); err != nil || !living(stranger.PID()) {
		t.Errorf("an unrelated process was ended: %v", err)
	}
}
