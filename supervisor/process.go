package supervisor

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/child"
)

// Process is a started program.
type Process struct {
	Stdout, Stderr io.ReadCloser
	Group
}

// Group controls a process group, as child.Process does.
type Group interface {
	PID() int
	Signal(syscall.Signal)
	// Wait blocks until the exit is confirmed.
	Wait() *os.ProcessState
	Stop(child.Grace) error
}

// Spawner returns a Config.Spawn that keeps its processes on record in ledger.
func Spawner(ledger child.Ledger) func(*exec.Cmd) (Process, error) {
	return func(cmd *exec.Cmd) (Process, error) {
		p, err := ledger.Start(cmd)
		if err != nil {
			return Process{}, err
		}
		return Process{p.Stdout, p.Stderr, p}, nil
	}
}
