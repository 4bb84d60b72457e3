// Package restart replaces a running serve with the installed one, and cuts no turn.
//
// The process execs its successor, so the PID, the environment and the listening
// socket stay, and no service manager notices. The successor is checked beforehand,
// and execs a copy of its predecessor if it cannot start after all.
package restart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/program"
	"github.com/chanfleet/chanfleet/manager"
)

const checkTimeout = 2 * time.Minute

// Process is this serve among its predecessor and successor.
type Process struct {
	Programs *program.Set
	// Token is that of the --token flag, which the first of them was given.
	Token string

	home home.Home
	// from is nil unless a serve started this one.
	from      *handover
	installed string
	socket    *os.File
}

// Begin takes over what a predecessor left, if there was one.
func Begin(h home.Home, token string) (*Process, error) {
	from, err := receive()
	if err != nil {
		return nil, err
	}
	p := &Process{Token: token, home: h, from: from}
	if p.Programs, err = program.Hold(h); err != nil {
		return nil, err
	}
	if from == nil {
		p.installed, err = program.StartedAs()
		return p, err
	}
	p.Token, p.installed = from.Token, from.Installed
	if from.Listener != 0 {
		syscall.CloseOnExec(from.Listener)
		p.socket = os.NewFile(uintptr(from.Listener), "listener")
	}
	return p, nil
}

// Fleet is what the predecessor ran, or nil if there was none.
func (p *Process) Fleet() *manager.Handover {
	if p.from == nil {
		return nil
	}
	return &p.from.Fleet
}

// Listen returns the predecessor's socket, or else a new one. Either stays open
// until Close, so that connections wait for a successor.
func (p *Process) Listen(address string) (net.Listener, error) {
	if p.socket != nil {
		return net.FileListener(p.socket)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	if p.socket, err = listener.(*net.TCPListener).File(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Close is for a process that ends without a successor.
func (p *Process) Close() {
	_ = p.Programs.Close() // The next start sweeps up.
	_ = p.socket.Close()   // It is nil before Listen.
}

// Successor is a serve that has passed its check.
type Successor struct{ handover handover }

// prepare has the installed serve check that it could take over, and keeps a copy of
// the running one.
func (p *Process) prepare(ctx context.Context, fleet manager.Handover) (*Successor, error) {
	next := handover{Fleet: fleet, Token: p.Token, Installed: p.installed}
	file, err := next.file(p.home.Dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	const firstExtraFile = 3
	cmd := exec.CommandContext(ctx, p.installed, append([]string{"--check"}, os.Args[1:]...)...)
	var verdict, complaint bytes.Buffer
	cmd.Env, cmd.ExtraFiles, cmd.WaitDelay = environWith(firstExtraFile), []*os.File{file}, time.Second
	cmd.Stdout, cmd.Stderr = &verdict, &complaint
	if err = cmd.Run(); err == nil && !strings.Contains(verdict.String(), Passed) {
		err = errors.New("it is not Chanfleet's serve, or is damaged")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot start: %s", p.installed, cmp.Or(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "serve: "), err.Error()))
	}
	if !p.Programs.Runs(p.installed) {
		next.Fleet.Trial = true
		if next.Fallback, err = p.Programs.Keep(); err != nil {
			return nil, err
		}
	}
	return &Successor{next}, nil
}

// Passed is what `serve --check` prints when it finds no fault. Any version looks for it.
const Passed = "serve can start"

// Become replaces this process with its successor. It returns only if neither that
// nor the present version can be run.
func (p *Process) Become(next *Successor) error {
	return p.fallBack(next.handover, p.exec(p.installed, next.handover))
}

// FallBack replaces a process that could not start with its predecessor. If there is
// none to go back to, it returns cause.
func (p *Process) FallBack(cause error) error {
	if p.from == nil {
		return cause
	}
	return p.fallBack(*p.from, cause)
}

func (p *Process) fallBack(h handover, cause error) error {
	earlier := h.Fallback
	if earlier == "" {
		return cause
	}
	h.Fallback, h.Fleet.Trial, h.Failure = "", false, fmt.Sprintf("%s cannot start: %v", p.installed, cause)
	return errors.Join(cause, p.exec(earlier, h))
}

func (p *Process) exec(path string, h handover) (err error) {
	if h.Listener, err = inheritable(p.socket); err != nil {
		return err
	}
	defer syscall.Close(h.Listener)
	file, err := h.file(p.home.Dir)
	if err != nil {
		return err
	}
	defer file.Close()
	fd, err := inheritable(file)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	return fmt.Errorf("run %s: %w", path, syscall.Exec(path, append([]string{path}, os.Args[1:]...), environWith(fd)))
}
