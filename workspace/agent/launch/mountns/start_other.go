//go:build !linux

package mountns

import (
	"errors"
	"os/exec"

	"github.com/chanfleet/chanfleet/internal/child"
)

var errNotLinux = errors.New("it needs Linux; run Chanfleet in a Linux virtual machine, or as a user of its own")

// Check says why this system cannot start a program in a View, with the remedy.
func Check() error { return errNotLinux }

// Start fails, as Check does.
func Start(child.Ledger, *exec.Cmd, []Mount) (*child.Process, error) { return nil, errNotLinux }
