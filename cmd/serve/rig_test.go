package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
)

// asServe makes the test binary run as serve, with no worker beside it.
const asServe = "TEST_AS_SERVE"

func TestMain(m *testing.M) {
	if os.Getenv(asServe) != "" {
		main()
	}
	os.Exit(m.Run())
}

// site is a home and a workspace.
type site struct {
	t    *testing.T
	home home.Home
	dir  string
	env  []string
}

func newSite(t *testing.T, settings string) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, home: home.Home{Dir: t.TempDir()}, dir: t.TempDir()}
	s.env = []string{asServe + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), home.Env + "=" + s.home.Dir}
	must(t, os.WriteFile(s.home.Settings(), []byte(settings), 0o600))
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *site) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(s.t, err)
	cmd := exec.Command(self, append([]string{"--port=0", "--trust"}, args...)...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// exits runs a serve that is to end by itself, and returns its output.
func (s *site) exits(code int, want string, args ...string) string {
	s.t.Helper()
	cmd := s.command(args...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(output), want) {
		s.t.Errorf("%q: %v, want code %d and %q in:\n%s", args, cmd.ProcessState, code, want, output)
	}
	return string(output)
}

// awaitFile returns the lines that a process writes to a file in the workspace.
func (s *site) awaitFile(name string) string {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if data, err := os.ReadFile(filepath.Join(s.dir, name)); err == nil {
			return string(data)
		}
	}
	s.t.Fatalf("%s never appeared", name)
	return ""
}

// process is a running serve.
type process struct {
	*exec.Cmd
	t      *testing.T
	log    *bufio.Scanner
	url    string
	client *http.Client
}

// entry is a line of the JSON log.
type entry struct{ Msg, URL, Error string }

func (s *site) start(args ...string) *process {
	s.t.Helper()
	p := &process{Cmd: s.command(append(args, "--log-format=json")...), t: s.t, client: &http.Client{}}
	stderr, err := p.StderrPipe()
	must(s.t, err)
	must(s.t, p.Start())
	overdue := time.AfterFunc(2*time.Minute, func() { _ = p.Process.Kill() })
	s.t.Cleanup(func() {
		_ = p.end(syscall.SIGTERM)
		overdue.Stop()
	})
	p.log = bufio.NewScanner(stderr)
	p.url = p.await("listening").URL
	return p
}

func (p *process) await(message string) (line entry) {
	p.t.Helper()
	for p.log.Scan() {
		line = entry{}
		if err := json.Unmarshal(p.log.Bytes(), &line); err != nil {
			p.t.Fatalf("not JSON: %s", p.log.Text())
		}
		if strings.Contains(line.Msg, message) {
			return line
		}
	}
	p.t.Fatalf("the log ended without %q; its last line was %+v", message, line)
	return line
}

func (p *process) end(signal syscall.Signal) error {
	_ = p.Process.Signal(signal)
	return p.Wait()
}

// call returns status 0 if there was no answer.
func (p *process) call(method, path, token, body string) (int, string) {
	request, _ := http.NewRequestWithContext(p.t.Context(), method, p.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := p.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (p *process) expect(status int, path, token string) {
	p.t.Helper()
	if got, body := p.call(http.MethodGet, path, token, ""); got != status {
		p.t.Errorf("GET %s: %d %s, want %d", path, got, body, status)
	}
}
