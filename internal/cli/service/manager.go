// Package service runs serve as a service of the user's, under systemd or launchd.
package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
)

// stopSeconds leaves serve its time to drain turns and stop its children.
const stopSeconds = 45

// Definition is what a service runs.
type Definition struct {
	// Command is serve's path and its arguments.
	Command []string
	Dir     string
	// Env has NAME=value pairs, which may be secret.
	Env []string
}

// Manager is a system's service manager, as it concerns one home's service.
type Manager interface {
	// File is where the definition goes; the service is installed if that exists.
	File() string
	// Files renders a definition, by path. They are written with mode 0600.
	Files(Definition) map[string]string
	// Available reports whether this user's manager is there to be asked.
	Available() bool
	// Start runs the service as its files now say, and at each login from now on.
	// Notes tell the person what is left for them to do.
	Start(context.Context) (notes []string, err error)
	// Stop ends it, and keeps it from starting again.
	Stop(context.Context) error
	// PID is 0 unless the service runs, and state is the manager's word for it.
	State(context.Context) (pid int, state string, err error)
	// Logs is a command that shows serve's log.
	Logs() []string
}

// Native returns this system's Manager.
func Native(h home.Home) (Manager, error) {
	user, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	name := "chanfleet"
	if h.Dir != filepath.Join(user, ".chanfleet") {
		name += "-" + home.WorkspaceID(h.Dir)[:8] // Each home has a service of its own.
	}
	if runtime.GOOS == "darwin" {
		return launchd{label: name, userHome: user, log: filepath.Join(h.Dir, "service.log")}, nil
	}
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(user, ".config"))
	return systemd{unit: name + ".service", dir: filepath.Join(config, "systemd", "user"), envFile: filepath.Join(h.Dir, "service.env")}, nil
}

// run runs one of a manager's commands, and returns what it printed.
func run(ctx context.Context, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*stopSeconds*time.Second)
	defer cancel()
	said, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	text := strings.TrimSpace(string(said))
	if err != nil {
		return text, fmt.Errorf("`%s` failed: %s", strings.Join(command, " "), cmp.Or(text, err.Error()))
	}
	return text, nil
}
