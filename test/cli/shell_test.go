package cli

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// shell runs commands as a person on the daemon's machine does.
type shell struct {
	*rig.Fleet
	secrets []string
}

// newShell has a trusted workspace, and no token in its environment: with one, a
// command that found no daemon would try the usual port, which is not this test's.
func newShell(t *testing.T, agentFlags ...string) *shell {
	t.Helper()
	t.Parallel()
	s := &shell{Fleet: rig.New(t, agentFlags...), secrets: []string{rig.Token}}
	s.Env = slices.DeleteFunc(s.Env, func(pair string) bool { return strings.HasPrefix(pair, "CHANFLEET_TOKEN=") })
	s.Settings["trustedFolders"] = s.Workspaces
	s.write(s.Home.Token(), rig.Token+"\n")
	return s
}

func (s *shell) bot(name string, keys rig.Keys) *rig.Bot {
	return s.watch(s.Telegram(name, keys))
}

func (s *shell) watch(bot *rig.Bot) *rig.Bot {
	s.secrets = append(s.secrets, bot.Secrets()...)
	return bot
}

// unconfigured is a bot that only its platform knows.
func (s *shell) unconfigured(platform fake.Platform) *rig.Bot {
	defer delete(s.Channels, "")
	return s.watch(s.Add("", platform, nil))
}

func (s *shell) write(path, content string) {
	s.T.Helper()
	s.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.Must(os.WriteFile(path, []byte(content), 0o600))
}

func (s *shell) read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// run checks the exit code, and that the output has no secret and no control character.
func (s *shell) run(code int, cmd *exec.Cmd) text {
	s.T.Helper()
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		s.T.Fatalf("%q exited with %d, want %d:\n%s", cmd.Args[1:], got, code, output)
	}
	return text{s.T, string(output)}.lacks(s.secrets...).lacks("\x1b", "\r", "\u009b", "\u202e")
}

func (s *shell) ok(args ...string) text {
	s.T.Helper()
	return s.run(0, s.Command("channel", args...))
}

func (s *shell) fails(args ...string) text {
	s.T.Helper()
	return s.run(1, s.Command("channel", args...))
}

func (s *shell) pipe(code int, input string, args ...string) text {
	s.T.Helper()
	cmd := s.Command("channel", args...)
	cmd.Stdin = strings.NewReader(input)
	return s.run(code, cmd)
}

// until repeats a command until its output matches.
func (s *shell) until(pattern string, args ...string) (last text) {
	s.T.Helper()
	s.Eventually(pattern, func() bool {
		last = s.ok(args...)
		return regexp.MustCompile(pattern).MatchString(last.all)
	})
	return last
}

func (s *shell) leased() bool {
	_, held, err := lease.Inspect(s.Home)
	s.Must(err)
	return held
}

// text is what a command printed.
type text struct {
	t   testing.TB
	all string
}

// has takes regular expressions.
func (x text) has(patterns ...string) text {
	x.t.Helper()
	for _, pattern := range patterns {
		x.find(pattern)
	}
	return x
}

// find returns the last group of the first match.
func (x text) find(pattern string) string {
	x.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(x.all)
	if match == nil {
		x.t.Fatalf("no %q in:\n%s", pattern, x.all)
	}
	return match[len(match)-1]
}

func (x text) lacks(parts ...string) text {
	x.t.Helper()
	for _, part := range parts {
		if strings.Contains(x.all, part) {
			x.t.Errorf("%q is in:\n%s", part, x.all)
		}
	}
	return x
}

func decode[T any](x text) (value T) {
	x.t.Helper()
	if err := json.Unmarshal([]byte(x.all), &value); err != nil {
		x.t.Fatalf("%v:\n%s", err, x.all)
	}
	return value
}

// terminal is a program that runs on a pseudo-terminal.
type terminal struct {
	shell *shell
	cmd   *exec.Cmd
	pty   *os.File
	ended chan struct{}

	mu    sync.Mutex
	shown []byte
	read  int
}

func (s *shell) open(binary string, args ...string) *terminal {
	s.T.Helper()
	tty := &terminal{shell: s, cmd: s.Command(binary, args...), ended: make(chan struct{})}
	var err error
	tty.pty, err = pty.StartWithSize(tty.cmd, &pty.Winsize{Rows: 40, Cols: 120})
	s.Must(err)
	go func() {
		_, _ = io.Copy(tty, tty.pty) // It ends with an error, when the program does.
		_ = tty.cmd.Wait()
		close(tty.ended)
	}()
	s.T.Cleanup(func() {
		_ = tty.cmd.Process.Kill()
		<-tty.ended
		_ = tty.pty.Close()
		if tty.screen().lacks(s.secrets...).lacks("DATA RACE"); s.T.Failed() {
			s.T.Logf("the terminal of %q:\n%s", tty.cmd.Args[1:], tty.shown)
		}
	})
	return tty
}

func (tty *terminal) Write(p []byte) (int, error) {
	tty.mu.Lock()
	defer tty.mu.Unlock()
	tty.shown = append(tty.shown, p...)
	return len(p), nil
}

func (tty *terminal) screen() text {
	tty.mu.Lock()
	defer tty.mu.Unlock()
	return text{tty.shell.T, string(tty.shown)}
}

// shows waits for want, after all that it has waited for before.
func (tty *terminal) shows(want string) *terminal {
	tty.shell.T.Helper()
	tty.shell.Eventually(want, func() bool {
		over := tty.over()
		i := strings.Index(tty.screen().all[tty.read:], want)
		if i >= 0 {
			tty.read += i + len(want)
		} else if over {
			tty.shell.T.Fatalf("the program ended without showing %q", want)
		}
		return i >= 0
	})
	return tty
}

func (tty *terminal) over() bool {
	select {
	case <-tty.ended:
		return true
	default:
		return false
	}
}

const ctrlC = "\x03"

func (tty *terminal) press(keys string) *terminal {
	_, err := tty.pty.WriteString(keys)
	tty.shell.Must(err)
	return tty
}

func (tty *terminal) answer(question, line string) {
	tty.shell.T.Helper()
	tty.shows(question).press(line + "\r")
}

func (tty *terminal) signal(signal syscall.Signal) { tty.shell.Must(tty.cmd.Process.Signal(signal)) }

func (tty *terminal) exits(code int) text {
	tty.shell.T.Helper()
	tty.shell.Eventually("the program to end", tty.over)
	if got := tty.cmd.ProcessState.ExitCode(); got != code {
		tty.shell.T.Fatalf("the exit code is %d, want %d", got, code)
	}
	return tty.screen()
}

func (s *shell) standalone(args ...string) *terminal {
	s.T.Helper()
	return s.open("channel", append([]string{"start"}, args...)...).shows("running; Ctrl-C")
}
