package wizard

import (
	"context"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
)

// conclude says what was saved, and what to run.
func (w *wizard) conclude(ctx context.Context, d *draft) {
	say := w.screen.Say
	say("")
	say("Added the channel %s to %s.", d.name, w.setup.Home.Settings())
	switch {
	case d.typ.OwnerOnly:
		say("Once it runs, `channel console` gives you a link to its chat.")
	case w.Owner != "":
		say("Its operator is %s. Nobody else gets in until you allow it.", w.Owner)
	default:
		say("Nobody is let in yet. Once it runs, write to the bot: it answers with a code for")
		say("  %s CODE", screen.Command("channel", "pairing", "approve", "--operator", "--", d.name))
	}
	lead, command := w.nextStep(ctx, d.name)
	say("%s", lead)
	say("")
	say("  %s", screen.Command(command...))
	say("")
}

func (w *wizard) nextStep(ctx context.Context, name string) (lead string, command []string) {
	const restart = "The running service cannot take it on. End that, and then run:"
	if w.setup.Standalone() {
		return restart, w.serveCommand(name)
	}
	if _, found := lease.FindDaemon(w.setup.Home); !found {
		return "To start it, run:", w.serveCommand(name)
	}
	here, state := w.askDaemon(ctx)
	if here == nil {
		return restart, w.serveCommand(name)
	}
	if here.Primary && state.Selection != nil && state.Selection.Mode == api.SelectAll {
		return "The running daemon starts it by itself. To see it, run:", []string{"channel", "status"}
	}
	command = []string{"channel", "set", "--"}
	for _, worker := range state.Workers {
		command = append(command, worker.RequestedChannels...)
	}
	return "To start it in the running daemon, run:", append(command, name)
}

// askDaemon returns the channel's workspace if the daemon is known to have it.
func (w *wizard) askDaemon(ctx context.Context) (*api.Workspace, api.State) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	daemon, err := remote.Own("")
	if err != nil {
		return nil, api.State{}
	}
	can, _ := daemon.Capabilities(ctx) // Without them, no workspace matches.
	state, err := daemon.State(ctx)
	if i := slices.IndexFunc(can.Workspaces, func(known api.Workspace) bool { return known.Cwd == w.root }); i >= 0 && err == nil {
		return &can.Workspaces[i], state
	}
	return nil, state
}

// serveCommand registers the workspace of each channel in serve.channels, since
// serve restores all of them or none.
func (w *wizard) serveCommand(name string) []string {
	startup, _ := w.setup.Settings.Startup()
	roots, sound := []string{w.root}, startup.All || slices.Contains(startup.Names, name)
	for _, other := range startup.Names {
		ch, err := w.setup.Find(other)
		sound = sound && err == nil && ch.Err == nil && ch.Owner.Trusted
		for _, used := range ch.Workspaces {
			if !slices.Contains(roots, used.Dir) {
				roots = append(roots, used.Dir)
			}
		}
	}
	command := []string{"serve"}
	if !sound {
		command, roots = append(command, "--channel="+name), roots[:1]
	}
	if here, _ := workspace.Canonical("."); len(roots) == 1 && here == w.root {
		return command
	}
	for _, root := range roots {
		command = append(command, "--workspace", root)
	}
	return command
}
