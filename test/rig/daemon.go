package rig

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
)

type daemon struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// Start saves the settings and starts serve with every channel, or with these
// arguments if there are any. It returns once the boot is over.
func (f *Fleet) Start(args ...string) {
	f.T.Helper()
	f.Save()
	f.Boot(args...)
}

// Boot is Start on the settings that are on disk.
func (f *Fleet) Boot(args ...string) {
	f.T.Helper()
	from := len(f.Log())
	f.Spawn(args...)
	// The link is printed once the channels have started.
	link := regexp.MustCompile(`(https?://[^\s"]+)/#code=`)
	if !f.log.await(f.daemon.ended, func(log string) bool { return link.MatchString(log[from:]) }) {
		f.T.Fatal("serve did not start")
	}
	f.URL = link.FindStringSubmatch(f.Log()[from:])[1]
	var err error
	f.API, err = client.New(client.Config{URL: f.URL, Token: Token})
	f.Must(err)
}

// Spawn is Boot without the wait.
func (f *Fleet) Spawn(args ...string) {
	f.T.Helper()
	if len(args) == 0 {
		for _, name := range slices.Sorted(maps.Keys(f.Channels)) {
			args = append(args, "--channel="+name)
		}
	}
	for _, dir := range f.Workspaces {
		args = append(args, "--workspace="+dir)
	}
	d := &daemon{f.Command("serve", append(args, "--trust", "--port=0", "--link")...), make(chan struct{})}
	d.cmd.Stdout, d.cmd.Stderr = f.log, f.log
	f.Must(d.cmd.Start())
	f.daemon = d
	go func() {
		_ = d.cmd.Wait()
		close(d.ended)
	}()
}

// PID is the daemon's.
func (f *Fleet) PID() int { return f.daemon.cmd.Process.Pid }

// Signal signals the daemon, and does not wait.
func (f *Fleet) Signal(signal syscall.Signal) { _ = f.daemon.cmd.Process.Signal(signal) }

// Stop sends SIGTERM and waits for a clean exit.
func (f *Fleet) Stop() {
	f.T.Helper()
	f.Signal(syscall.SIGTERM)
	f.Wait()
}

// Wait waits for a clean exit.
func (f *Fleet) Wait() {
	f.T.Helper()
	if code := f.exit(); code != 0 {
		f.T.Fatalf("serve exited with code %d", code)
	}
}

// Kill sends SIGKILL to the daemon alone, and waits for it.
func (f *Fleet) Kill() {
	f.Signal(syscall.SIGKILL)
	f.exit()
}

func (f *Fleet) exit() (code int) {
	f.T.Helper()
	d := f.daemon
	f.daemon = nil
	select {
	case <-d.ended:
	case <-f.Context().Done():
		_ = d.cmd.Process.Kill()
		f.T.Fatal("serve did not exit")
	}
	return d.cmd.ProcessState.ExitCode()
}

// halt ends the daemon at the end of a test, which need not wait for its turns.
func (f *Fleet) halt() {
	if f.daemon != nil {
		f.Kill()
	}
}

// Reload saves the settings and replaces every worker.
func (f *Fleet) Reload() {
	f.T.Helper()
	f.Save()
	_, err := f.API.Reload(f.Context())
	f.Must(err)
}

// Worker waits until a channel is connected, and returns its worker.
func (f *Fleet) Worker(channel string) api.Worker {
	f.T.Helper()
	return f.AwaitWorker(channel+" to connect", func(w api.Worker) bool { return slices.Contains(w.Channels, channel) })
}

// AwaitWorker waits for a worker that matches while no transition is under way.
func (f *Fleet) AwaitWorker(what string, match func(api.Worker) bool) api.Worker {
	f.T.Helper()
	for state, err := range f.API.States(f.Context()) {
		if err != nil {
			f.T.Fatalf("waiting for %s: %v", what, err)
		}
		if i := slices.IndexFunc(state.Workers, match); i >= 0 && state.Transition == "idle" {
			return state.Workers[i]
		}
	}
	f.T.Fatalf("still waiting for %s", what)
	return api.Worker{}
}

// KillWorker sends SIGKILL to a channel's worker, and waits for its successor.
func (f *Fleet) KillWorker(channel string) {
	f.T.Helper()
	pid := f.Worker(channel).PID
	f.Must(syscall.Kill(pid, syscall.SIGKILL))
	f.AwaitWorker("a new worker", func(w api.Worker) bool { return w.PID != pid && slices.Contains(w.Channels, channel) })
}

// HTTP makes a request with the token; header has pairs of name and value that add
// to or replace it.
func (f *Fleet) HTTP(method, path, body string, header ...string) (status int, answer string) {
	f.T.Helper()
	request, err := http.NewRequestWithContext(f.Context(), method, f.URL+path, strings.NewReader(body))
	f.Must(err)
	request.Header.Set("Authorization", "Bearer "+Token)
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	f.Must(err)
	text, err := io.ReadAll(response.Body)
	f.Must(errors.Join(err, response.Body.Close()))
	f.checkSecrets(method+" "+path, string(text))
	return response.StatusCode, string(text)
}
