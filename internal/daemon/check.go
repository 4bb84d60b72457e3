package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/program"
	"github.com/chanfleet/chanfleet/internal/restart"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
)

// check is --check: it finds what would keep this serve from starting. It takes no
// port, lease or bot, and changes no store, so another serve may be running.
func check(ctx context.Context, o Options, h home.Home, process *restart.Process, out output) error {
	if _, err := tlsConfig(o); err != nil {
		return err
	}
	worker, err := process.Programs.Worker()
	if err != nil {
		return err
	}
	if theirs, err := program.Version(ctx, worker); err != nil {
		return fmt.Errorf("%s does not run (%w): %s", worker, err, program.Reinstall)
	} else if theirs != version.String() {
		return fmt.Errorf("%s is version %q and serve is %q: %s", worker, theirs, version.String(), program.Reinstall)
	}
	registry, err := workspace.NewRegistry(workspace.Options{Home: h, Folders: o.Workspaces, Trust: o.Trust, Token: o.Token})
	if err != nil {
		return err
	}
	settings := registry.Load()
	out.secrets.Add(settings.Secrets()...)
	if selection := selectionToCheck(o, process, settings); !selection.IsZero() {
		if _, err := settings.Resolve(selection); err != nil {
			return err
		}
	}
	for _, w := range settings.Workspaces() {
		if said, err := exec.CommandContext(ctx, worker, "--check-store", h.State(w.Root)).CombinedOutput(); err != nil {
			return errors.New(cmp.Or(strings.TrimSpace(string(said)), worker+": "+err.Error()))
		}
	}
	fmt.Println(restart.Passed)
	return nil
}

// selectionToCheck is what runs before a restart, and otherwise what would start.
func selectionToCheck(o Options, process *restart.Process, settings *workspace.Snapshot) workspace.Selection {
	given := o.Selection
	if running := process.Fleet(); running != nil {
		given = cmp.Or(running.Selection, &api.Selection{})
	}
	if given == nil {
		stored, _ := settings.Startup() // What is skipped keeps nothing from starting.
		return stored
	}
	return workspace.Selection{All: given.Mode == api.SelectAll, Names: given.Names}
}
