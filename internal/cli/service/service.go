package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// bootTime is a little more than serve allows itself.
const bootTime = 130 * time.Second

// Service is one home's service, as a person at a terminal deals with it.
type Service struct {
	Manager Manager
	Setup   *local.Setup
	Screen  *screen.Screen
}

// Options adds to what a service gets.
type Options struct {
	// Env names further variables of this shell.
	Env []string
	// Flags go to serve.
	Flags []string
}

// Installed reports whether the service has been defined.
func (s Service) Installed() bool {
	_, err := os.Stat(s.Manager.File())
	return err == nil
}

// Install defines the service and starts it, once serve and the agents have been seen
// to work in its environment. It returns when the bots have started.
func (s Service) Install(ctx context.Context, o Options) error {
	pid, _, err := s.Manager.State(ctx)
	if err != nil {
		return fmt.Errorf("this user's service manager cannot be reached: %w\nLog in as this user rather than through su or sudo; in a container, run serve itself", err)
	}
	if _, running := lease.FindDaemon(s.Setup.Home); pid == 0 && (running || s.Setup.Service != nil) {
		return errors.New("the bots already run outside the service: end that serve or `channel start`, and run this again")
	}
	d, err := s.define(o)
	if err == nil {
		err = s.rehearse(ctx, d, o)
	}
	if err != nil {
		return fmt.Errorf("nothing was installed, because %w", err)
	}
	files := s.Manager.Files(d)
	if pid != 0 && written(files) {
		s.describe(d)
		s.Screen.Say("It is running like that already. After an upgrade, run `channel restart`.")
		return nil
	}
	// The wait comes first: after a Ctrl-C, new files would pass for what is running.
	if err := s.awaitQuiet(ctx, pid); err != nil {
		return fmt.Errorf("the service stays as it was: %w", err)
	}
	for path, text := range files {
		if err := (settings.Source{Path: path, Data: []byte(text)}).Write(); err != nil {
			return err
		}
	}
	s.describe(d)
	notes, err := s.Manager.Start(ctx)
	if err == nil {
		err = s.awaitBoot(ctx)
	}
	if err != nil {
		return fmt.Errorf("the service is installed, but is not running: %w\nSee its log: %s", err, screen.Command(s.Manager.Logs()...))
	}
	s.Screen.Say("It is running, and starts by itself from now on.")
	for _, note := range notes {
		s.Screen.Say("%s", note)
	}
	s.Screen.Say("Its log: %s", screen.Command(s.Manager.Logs()...))
	return nil
}

func written(files map[string]string) bool {
	for path, text := range files {
		if string(settings.Read(path).Data) != text {
			return false
		}
	}
	return true
}

func (s Service) describe(d Definition) {
	names := make([]string, len(d.Env))
	for i, pair := range d.Env {
		names[i], _, _ = strings.Cut(pair, "=")
	}
	s.Screen.Say("The service is defined in %s.", s.Manager.File())
	s.Screen.Say("  Command:   %s", screen.Command(d.Command...))
	s.Screen.Say("  Variables: %s", strings.Join(names, " "))
}

// awaitQuiet comes before a stop by the manager, which would give turns only seconds.
func (s Service) awaitQuiet(ctx context.Context, pid int) error {
	daemon, err := remote.Own("")
	if pid != 0 && err == nil {
		// A daemon that does not answer is stopped all the same.
		_ = remote.AwaitQuiet(ctx, daemon, func(turns int) { s.Screen.Say("Waiting for running turns: %d.", turns) })
	}
	return context.Cause(ctx)
}

func (s Service) awaitBoot(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, bootTime, errors.New("serve did not finish starting"))
	defer cancel()
	for routines.Sleep(ctx, remote.LookEvery) {
		if daemon, err := remote.Own(""); err == nil {
			state, err := daemon.RestartState(ctx)
			if _, refused := errors.AsType[*api.Error](err); refused || err == nil && state.Phase == api.RestartIdle {
				return nil // One that has a token of its own has started too.
			}
		}
		if pid, state, err := s.Manager.State(ctx); err != nil || pid == 0 {
			return errors.Join(fmt.Errorf("serve has ended (%s)", state), err)
		}
	}
	return context.Cause(ctx)
}

// Uninstall ends the service once no turn runs, and removes its files.
func (s Service) Uninstall(ctx context.Context) error {
	if !s.Installed() {
		s.Screen.Say("No service is installed for this home.")
		return nil
	}
	pid, _, err := s.Manager.State(ctx)
	if err == nil {
		err = s.awaitQuiet(ctx, pid)
	}
	if err == nil {
		err = s.Manager.Stop(ctx)
	}
	if err != nil {
		return err
	}
	for path := range s.Manager.Files(Definition{}) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	s.Screen.Say("The service has ended and is removed. Settings and records stay.")
	return nil
}

// Status says how the service is doing, and fails unless it runs.
func (s Service) Status(ctx context.Context) error {
	if !s.Installed() {
		return errors.New("no service is installed for this home: run `channel service install`")
	}
	pid, state, err := s.Manager.State(ctx)
	if err != nil {
		return err
	}
	s.Screen.Say("The service is defined in %s.", s.Manager.File())
	s.Screen.Say("Its log: %s", screen.Command(s.Manager.Logs()...))
	if pid == 0 {
		return fmt.Errorf("it is not running (%s): see its log, then run `channel service install` again", state)
	}
	s.Screen.Say("It is running (pid %d).", pid)
	return nil
}
