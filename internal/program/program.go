// Package program keeps a daemon's own programs within its reach after another
// version has been installed over them.
//
// It holds both files open. Installers replace a file rather than write into it, so
// the old content stays readable, and is copied out only once it is needed.
package program

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
)

// The names of the daemon's programs.
const (
	Serve  = "serve"
	Worker = "channel-worker"
)

// Reinstall is the remedy for programs that are missing or do not match.
const Reinstall = "install them from one version, with `make install` or `go install github.com/chanfleet/chanfleet/cmd/...@latest`"

// Set is the running serve and the channel-worker that was beside it at its start.
// It is safe for concurrent use.
type Set struct {
	serve, worker *held
	// copies is this process's folder for them, which exists once it is used.
	copies string
}

// Hold opens the programs. A missing worker is an error only when it is asked for.
// PATH is not searched, since it may hold another installation.
func Hold(h home.Home) (*Set, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, fmt.Errorf("find this program's folder: %w", err)
	}
	copies := filepath.Join(h.Dir, "programs", fmt.Sprintf("%d-%s", os.Getpid(), rand.Text()[:8]))
	return &Set{
		serve:  hold(self, filepath.Join(copies, Serve)),
		worker: hold(filepath.Join(filepath.Dir(self), Worker), filepath.Join(copies, Worker)),
		copies: copies,
	}, nil
}

// Worker returns a path at which the worker of this version can be started.
func (s *Set) Worker() (string, error) { return s.worker.path() }

// Keep copies both programs out, and returns the path of serve's copy.
func (s *Set) Keep() (string, error) {
	if _, err := s.worker.keep(); err != nil {
		return "", err
	}
	return s.serve.keep()
}

// Runs reports whether the file at path is the serve that is running.
func (s *Set) Runs(path string) bool { return s.serve.isAt(path) }

// Sweep removes the copies of earlier daemons.
func (s *Set) Sweep() {
	parent := filepath.Dir(s.copies)
	entries, _ := os.ReadDir(parent) // No folder, no copies.
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		owner, _, _ := strings.Cut(entry.Name(), "-")
		pid, _ := strconv.Atoi(owner)
		ended := pid == os.Getpid() || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) // A restart keeps the PID.
		if ended && dir != s.copies && !s.Runs(filepath.Join(dir, Serve)) {
			_ = os.RemoveAll(dir) // The next start tries again.
		}
	}
}

// Close lets go of the programs, and removes this process's copies.
func (s *Set) Close() error {
	return errors.Join(s.serve.close(), s.worker.close(), os.RemoveAll(s.copies))
}

// Version asks the program at path for its version.
func Version(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.WaitDelay = time.Second
	line, err := cmd.Output()
	_, version, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	return version, err
}

// Same reports whether two looks at a file show the same content.
func Same(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Find returns the serve beside the running program, or else on PATH.
func Find() (string, error) {
	self, err := StartedAs()
	if err != nil {
		return "", err
	}
	target, _ := filepath.EvalSymlinks(self) // Only this program may have a link.
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), Serve), filepath.Join(filepath.Dir(target), Serve), Serve} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("serve is neither beside this program nor on PATH: %s", Reinstall)
}

// StartedAs returns the path of the running program. It follows no link, since an
// upgrade may point that elsewhere.
func StartedAs() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	named, _ := exec.LookPath(os.Args[0]) // Whoever starts a program can call it anything.
	a, errNamed := os.Stat(named)
	b, errSelf := os.Stat(self)
	if errNamed != nil || errSelf != nil || !os.SameFile(a, b) {
		return self, nil //nolint:nilerr // The name was only a hint.
	}
	return filepath.Abs(named)
}
