package install

import (
	"bufio"
	"context"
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

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestTry(t *testing.T) {
	program := filepath.Join(t.TempDir(), "try")
	run(t, checkout, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./scripts/try")
	try := func(t *testing.T, path, home string) *trial {
		cmd := exec.Command(program, rig.Binary("serve"))
		cmd.Env = []string{"PATH=" + path, "HOME=" + home}
		return startTrial(t, cmd)
	}

	t.Run("with no agent", func(t *testing.T) {
		trial := try(t, t.TempDir(), t.TempDir())
		trial.ask("hello", "practice agent")
		trial.interrupt()
	})

	t.Run("as a user of Qwen Code", func(t *testing.T) {
		home, agent := t.TempDir(), scripted.New(t)
		write(t, filepath.Join(home, ".qwen/settings.json"), `{"channels": {"theirs": {"type": "web"}}}`)
		trial := try(t, asQwen(t, agent), home)
		trial.ask("@@env", "QWEN_HOME="+filepath.Join(home, ".qwen"))
		trial.expect(http.StatusBadRequest, "PUT", "/workspace/channel", `{"selection": {"mode": "names", "names": ["theirs"]}}`, "theirs")
		trial.interrupt()
		if rig.Alive(agent.Await("@@env").PID) {
			t.Error("the agent was left running")
		}
		if entries, _ := os.ReadDir(home); len(entries) != 1 {
			t.Errorf("the user's home now holds %v", entries)
		}
	})
}

// trial is `make run` with no terminal, and a browser that has followed its link.
type trial struct {
	t              *testing.T
	cmd            *exec.Cmd
	output         *os.File
	url, workspace string
	browser        *http.Client
	login          api.LoginSession
}

func startTrial(t *testing.T, cmd *exec.Cmd) *trial {
	output, input, err := os.Pipe()
	must(t, err)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = input, input, &syscall.SysProcAttr{Setsid: true}
	must(t, cmd.Start())
	must(t, input.Close())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM), cmd.Wait()
		}
		_ = output.Close()
	})
	tr := &trial{t: t, cmd: cmd, output: output, browser: &http.Client{Timeout: time.Minute}}

	must(t, output.SetReadDeadline(time.Now().Add(15*time.Minute))) // It may have to build first.
	var tokenFile string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if path, ok := strings.CutPrefix(lines.Text(), "Token:     in "); ok {
			tokenFile = path
		}
		t.Log(lines.Text())
		if dir, ok := strings.CutPrefix(lines.Text(), "Workspace: "); ok {
			tr.workspace = dir
		}
		if url, code, ok := strings.Cut(strings.TrimSpace(lines.Text()), "/#code="); ok {
			tr.url = url
			tr.expect(http.StatusOK, "POST", "/auth/login", `{"token": "`+strings.TrimSpace(read(t, tokenFile))+`"}`, "session")
			tr.logIn(code)
			return tr
		}
	}
	t.Fatal("no link was printed")
	return nil
}

func (tr *trial) logIn(code string) {
	if strings.HasSuffix(tr.url, ":4170") {
		tr.t.Error("it took the port that a daemon of the user's may need")
	}
	tr.expect(http.StatusUnauthorized, "GET", "/daemon/status", "", "")
	answer := tr.expect(http.StatusOK, "POST", "/auth/login", `{"code": "`+code+`"}`, "session")
	must(tr.t, json.Unmarshal([]byte(answer), &tr.login))
}

// expect reads a response up to the first line that contains want.
func (tr *trial) expect(status int, method, path, body, want string) string {
	tr.t.Helper()
	ctx, hangUp := context.WithCancel(tr.t.Context())
	defer hangUp()
	request, err := http.NewRequestWithContext(ctx, method, tr.url+path, strings.NewReader(body))
	must(tr.t, err)
	request.Header = http.Header{
		"Origin": {tr.url}, "Sec-Fetch-Site": {"same-origin"}, "Content-Type": {"application/json"}, "Accept": {"text/event-stream"},
	}
	request.Header.Set("Authorization", "Bearer "+tr.login.Session)
	response, err := tr.browser.Do(request)
	must(tr.t, err)
	defer response.Body.Close()
	var seen strings.Builder
	for lines := bufio.NewScanner(response.Body); !strings.Contains(seen.String(), want) && lines.Scan(); {
		seen.WriteString(lines.Text() + "\n")
	}
	if response.StatusCode != status || !strings.Contains(seen.String(), want) {
		tr.t.Fatalf("%s %s: want %d and %q, got %d and:\n%s", method, path, status, want, response.StatusCode, &seen)
	}
	return seen.String()
}

func (tr *trial) ask(text, want string) {
	tr.t.Helper()
	tr.expect(http.StatusAccepted, "POST", "/chat/web/messages", `{"id": "m1", "text": "`+text+`"}`, "")
	tr.expect(http.StatusOK, "GET", "/chat/web/events", "", want)
}

// interrupt does what Ctrl-C does, and checks that nothing is left.
func (tr *trial) interrupt() {
	t := tr.t
	t.Helper()
	read(t, filepath.Join(tr.workspace, "README.md"))
	must(t, syscall.Kill(-tr.cmd.Process.Pid, syscall.SIGINT))
	must(t, tr.output.SetReadDeadline(time.Now().Add(time.Minute)))
	last, err := io.ReadAll(tr.output)
	must(t, err)
	_ = tr.cmd.Wait() // make ends by the signal.
	if strings.Contains(string(last), "try:") {
		t.Errorf("it ended with %s", last)
	}
	if _, err := os.Stat(filepath.Dir(tr.workspace)); err == nil {
		t.Error("the scratch folder is still there")
	}
	if response, err := tr.browser.Get(tr.url + "/health"); err == nil {
		_ = response.Body.Close()
		t.Error("the daemon still answers")
	}
}
