package manager

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

// Link reaches one running worker. Get a new one for each request.
type Link struct {
	// Root is the worker's workspace.
	Root   string
	Client ipc.Worker
	// HTTPSocket is the unix socket of its adapters' routes; empty if it has none.
	HTTPSocket string
}

// Links returns the workers that are running now, without waiting.
func (m *Manager) Links() []Link {
	var links []Link
	for _, slot := range m.statusHub.view().slots {
		if slot.running() {
			links = append(links, slot.link())
		}
	}
	return links
}

// Link returns the worker of a selected channel. During a replacement or restart
// it waits for the new one. It fails with WorkerUnavailable.
func (m *Manager) Link(ctx context.Context, channel string) (Link, error) {
	patience := time.After(m.config.Timeouts.Replacement)
	for {
		changed, view := m.statusHub.changed.Next(), m.statusHub.view()
		selected, ok := view.channel(channel)
		if !ok && view.transition != fleetstate.Starting {
			return Link{}, refuse(WorkerUnavailable, "channel %q is not running: select it with `channel set`", channel)
		}
		slot := view.slot(selected.Cwd)
		if slot.running() && slices.Contains(slot.group.Names(), channel) {
			return slot.link(), nil
		}
		unavailable := refuse(WorkerUnavailable, "the worker of channel %q is not running: see `channel status`", channel)
		if slot.phase == fleetstate.WorkerFailed && view.transition == fleetstate.Idle {
			return Link{}, unavailable
		}
		select {
		case <-changed:
		case <-patience:
			return Link{}, unavailable
		case <-m.lane.closed:
			return Link{}, unavailable
		case <-ctx.Done():
			return Link{}, ctx.Err()
		}
	}
}

// Store runs calls that need only the store of the trusted workspace at root, and
// returns their error as it is. They go to its running worker; if there is none,
// one that runs no channel is started for them. No change waits for that.
func (m *Manager) Store(ctx context.Context, root string, call func(context.Context, workerpb.AdminClient) error) error {
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeouts.Replacement)
	defer cancel()
	slot, err := m.settledSlot(ctx, root)
	switch {
	case err != nil:
		return err
	case slot.running():
		return call(ctx, slot.worker.Client())
	case slot.unconfirmed:
		return refuse(WorkerUnavailable, "%s", slot.problem)
	}
	select {
	case m.storeWorker <- struct{}{}:
		defer func() { <-m.storeWorker }()
	case <-ctx.Done():
		return ctx.Err()
	}
	env := []string{home.Env + "=" + m.config.Home.Dir, home.QwenEnv + "=" + m.config.Home.Qwen, home.WorkspaceEnv + "=" + root}
	return m.withSpareWorker(ctx, supervisor.Spec{Dir: root, Env: env}, func(worker ipc.Worker) error { return call(ctx, worker) })
}

// Probe connects a channel that is not selected, and returns the platform's refusal. That
// is empty if the platform took the bot or was out of reach, and if the channel could not
// be started beside the selected ones, whose bot it may be.
func (m *Manager) Probe(ctx context.Context, name string) (refusal string, err error) {
	view := m.statusHub.view()
	groups, _ := resolve(view.snapshot, named(append(namesOf(view.groups), name)))
	at := slices.IndexFunc(groups, func(group workspace.Group) bool { return slices.Contains(group.Names(), name) })
	if at < 0 {
		return "", nil
	}
	group := groups[at]
	settings, err := json.Marshal(&group.Channels[slices.Index(group.Names(), name)])
	if err != nil {
		return "", err
	}
	err = m.withSpareWorker(ctx, supervisor.Spec{Dir: group.Workspace.Root, Env: group.Env}, func(worker ipc.Worker) error {
		outcome, err := worker.Probe(ctx, &workerpb.ProbeRequest{Channel: settings})
		if !outcome.GetPassing() {
			refusal = outcome.GetMessage()
		}
		return err
	})
	return refusal, err
}

// withSpareWorker starts a worker that runs no channel, and so holds no slot and no bot.
func (m *Manager) withSpareWorker(ctx context.Context, spec supervisor.Spec, use func(ipc.Worker) error) error {
	worker := m.config.NewWorker(spec)
	defer func() {
		if err := worker.Stop(); err != nil {
			m.config.Log.Error("worker's exit is unconfirmed", "workspace", spec.Dir, "error", err)
		}
	}()
	if err := worker.Dial(ctx); err != nil {
		return refuse(WorkerUnavailable, "%s", m.config.Secrets.String(err.Error()))
	}
	return use(worker.Client())
}

// settledSlot waits for a workspace's worker if one is on its way, since that one
// would not see what another process did to its outbox.
func (m *Manager) settledSlot(ctx context.Context, root string) (slot, error) {
	for {
		changed, view := m.statusHub.changed.Next(), m.statusHub.view()
		s := view.slot(root)
		selected := slices.ContainsFunc(view.groups, func(g workspace.Group) bool { return g.Workspace.Root == root })
		if s.running() || view.transition == fleetstate.Idle && s.phase != fleetstate.WorkerStarting || s.phase == "" && !selected {
			return s, nil
		}
		select {
		case <-changed:
		case <-m.lane.closed:
			return s, &Error{Reason: Draining, Message: errDraining.Error(), State: new(m.State())}
		case <-ctx.Done():
			return s, refuse(WorkerUnavailable, "the worker in %s is still starting: see `channel status`", root)
		}
	}
}
