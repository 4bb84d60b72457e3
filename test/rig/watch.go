package rig

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// output collects what the daemons of one test print.
type output struct {
	mu   sync.Mutex
	text strings.Builder
	grew chan struct{}
}

func newOutput() *output { return &output{grew: make(chan struct{})} }

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.grew)
	o.grew = make(chan struct{})
	return o.text.Write(p)
}

func (o *output) read() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String(), o.grew
}

func (o *output) await(giveUp <-chan struct{}, holds func(string) bool) bool {
	for limit := time.After(patience); ; {
		text, grew := o.read()
		if holds(text) {
			return true
		}
		select {
		case <-grew:
		case <-giveUp:
			return false
		case <-limit:
			return false
		}
	}
}

// Log is all that the daemons have printed.
func (f *Fleet) Log() string {
	text, _ := f.log.read()
	return text
}

// AwaitLog waits until the log contains want.
func (f *Fleet) AwaitLog(want string) {
	f.T.Helper()
	if !f.log.await(nil, func(log string) bool { return strings.Contains(log, want) }) {
		f.T.Fatalf("the log never said %q", want)
	}
}

// Alive reports whether a process runs. One that awaits reaping does not.
func Alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // Without /proc, init reaps orphans promptly.
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func (f *Fleet) checkSecrets(where, text string) {
	f.T.Helper()
	for _, secret := range f.secrets {
		if strings.Contains(text, secret) {
			f.T.Errorf("%s holds the secret %q", where, secret)
		}
	}
}

func (f *Fleet) close() {
	f.halt()
	for _, call := range f.Agent.Calls("initialize") {
		f.Eventually("the agent to end with the daemon", func() bool { return !Alive(call.PID) })
	}
	log := f.Log()
	f.checkSecrets("the log", log)
	if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic: ") {
		f.T.Error("a binary raced or panicked")
	}
	configured := fmt.Sprint(f.Channels, f.Env)
	for _, root := range f.Workspaces {
		// A dying worker may still remove files, so those that cannot be read are skipped.
		_ = filepath.WalkDir(f.Home.State(root), func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			for _, secret := range f.secrets {
				// Reply handles are secrets too, but those must be stored.
				if bytes.Contains(content, []byte(secret)) && strings.Contains(configured, secret) {
					f.T.Errorf("%s holds the secret %q", path, secret)
				}
			}
			return nil
		})
	}
	if f.T.Failed() {
		f.T.Logf("the daemon's log:\n%s", log[max(0, len(log)-20_000):])
	}
}
