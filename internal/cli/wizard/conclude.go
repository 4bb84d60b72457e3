package wizard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/cli/service"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
)

// conclude says what was saved, and starts the service or says what to run.
func (w *wizard) conclude(ctx context.Context, d *draft) error {
	say := w.screen.Say
	say("")
	say("Added the channel %s to %s.", d.name, w.setup.Home.Settings())
	switch ch, _ := w.setup.Find(d.name); { // It has just been checked and saved.
	case d.typ.OwnerOnly:
		say("Once it runs, `channel console` gives you a link to its chat.")
	case ch.SenderPolicy == config.Open:
		say(`Anyone who finds the bot can run the agent, because its "senderPolicy" is "open".`)
	case w.Owner != "":
		say("Its operator is %s. Nobody else gets in until you allow it.", w.Owner)
	case len(ch.AllowedUsers)+len(ch.Operators) > 0:
		say("It lets in those whom you have listed.")
	case ch.SenderPolicy == config.Allowlist:
		say(`Nobody is let in yet: fill its "allowedUsers".`)
	default:
		say("Nobody is let in yet. Once it runs, write to the bot: it answers with a code for")
		say("  %s CODE", screen.Command("channel", "pairing", "approve", "--operator", "--", d.name))
	}
	if started, err := w.offerService(ctx); started || err != nil {
		return err
	}
	lead, command := w.nextStep(ctx, d.name)
	say("%s", lead)
	say("")
	say("  %s", screen.Command(command...))
	say("")
	return nil
}

// offerService asks only if no bot runs, and there is a service manager to run them.
func (w *wizard) offerService(ctx context.Context) (started bool, err error) {
	s, available := w.service()
	if _, running := lease.FindDaemon(w.setup.Home); !available || running || w.setup.Service != nil || !w.screen.Attended() {
		return false, nil
	}
	w.screen.Say("")
	// Ctrl-C is a no here, since the channel is saved.
	if yes, _ := w.screen.Confirm(ctx, "Run it as a service, which outlasts this terminal and starts by itself?"); !yes {
		return false, nil
	}
	if err := s.Install(ctx, service.Options{}); err != nil {
		return false, fmt.Errorf("%w\nThe channel is saved: mend that, then run `channel service install`", err)
	}
	return true, nil
}

func (w *wizard) service() (s service.Service, available bool) {
	manager, err := service.Native(w.setup.Home)
	return service.Service{Manager: manager, Setup: w.setup, Screen: w.screen}, err == nil && manager.Available()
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
	if s, available := w.service(); here == nil && available && s.Installed() {
		return "The service does not have this folder yet. To add it, run:", []string{"channel", "service", "install"}
	}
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

// serveCommand registers the workspace of each channel in serve.channels.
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
