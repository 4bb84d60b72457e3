// Package child runs a process in a group of its own, and ends that group as a
// whole. Workers, plugins and agents are all started through it.
package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
)

// ErrUnconfirmed means that a process was sent SIGKILL and has not been seen to exit.
var ErrUnconfirmed = errors.New("the process's exit is unconfirmed")

const (
	// stragglerGrace is how long the rest of a group may take to follow its leader.
	stragglerGrace = 250 * time.Millisecond
	defaultConfirm = 5 * time.Second
)

// Process is a running child. Its methods are safe for concurrent use.
type Process struct {
	// Stdin takes write deadlines, and is closed once the process has exited.
	Stdin *os.File
	// Stdout and Stderr end once the process has exited and they are drained, even
	// if a descendant still holds them. Read each to its end, or close it.
	Stdout, Stderr io.ReadCloser

	pid   int
	done  chan struct{}
	state *os.ProcessState
}

// Start starts cmd on pipes, replacing its standard streams. On
// Linux the process dies with this one. Do not call cmd.Wait.
func Start(cmd *exec.Cmd) (*Process, error) { return Ledger{}.Start(cmd) }

// Start is like the function Start, and keeps the group on record while it lives.
func (l Ledger) Start(cmd *exec.Cmd) (*Process, error) {
	ours, theirs, err := pipes()
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	err = spawn(cmd)
	closeAll(theirs)
	if err != nil {
		closeAll(ours)
		return nil, err
	}
	p := &Process{
		Stdin: ours[0], Stdout: &output{file: ours[1]}, Stderr: &output{file: ours[2]},
		pid: cmd.Process.Pid, done: make(chan struct{}),
	}
	l.record(p.pid)
	go func() {
		_ = cmd.Wait() // The outcome is in ProcessState.
		p.state = cmd.ProcessState
		endGroup(p.pid, stragglerGrace, func() bool { return syscall.Kill(-p.pid, 0) == nil })
		l.erase(p.pid)
		_ = p.Stdin.Close()
		for _, file := range ours[1:] {
			_ = file.SetReadDeadline(time.Now()) // Fails if its reader is done already.
		}
		close(p.done)
	}()
	return p, nil
}

// PID is the ID of the process, and of its group.
func (p *Process) PID() int { return p.pid }

// Done is closed once the process has exited and the rest of its group is ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done, and returns how the process exited.
func (p *Process) Wait() *os.ProcessState {
	<-p.done
	return p.state
}

// Signal signals the whole group, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) {
	if !routines.Closed(p.done) {
		_ = syscall.Kill(-p.pid, signal) // Whether it worked shows in Done.
	}
}

// Grace is how long Stop waits after each step.
type Grace struct {
	// Stdin follows the closing of standard input. Zero skips that step.
	Stdin time.Duration
	// Term follows SIGTERM.
	Term time.Duration
	// Kill follows SIGKILL. Zero means five seconds.
	Kill time.Duration
}

// Stop ends the group. It returns nil once Done is closed, or ErrUnconfirmed.
func (p *Process) Stop(grace Grace) error {
	if grace.Stdin > 0 {
		_ = p.Stdin.Close()
		if p.exitsWithin(grace.Stdin) {
			return nil
		}
	}
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT) // A frozen process cannot act on SIGTERM.
	if p.exitsWithin(grace.Term) {
		return nil
	}
	p.Signal(syscall.SIGKILL)
	if grace.Kill == 0 {
		grace.Kill = defaultConfirm
	}
	if p.exitsWithin(grace.Kill) {
		return nil
	}
	return fmt.Errorf("pid %d: %w", p.pid, ErrUnconfirmed)
}

func (p *Process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(limit):
		return false
	}
}

// endGroup ends a group whose members are not our children, so cannot be waited for.
func endGroup(group int, grace time.Duration, alive func() bool) {
	if syscall.Kill(-group, syscall.SIGTERM) == nil && !ceases(alive, grace) {
		_ = syscall.Kill(-group, syscall.SIGKILL) // Fails if the last member has just left.
	}
}

func ceases(alive func() bool, limit time.Duration) bool {
	for deadline := time.Now().Add(limit); alive(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
