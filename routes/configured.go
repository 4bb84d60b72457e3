package routes

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
)

// configured lists, starts and stops channels, whichever file they are in.
type configured struct {
	registry *workspace.Registry
	secrets  *redact.Set
	fleet    *manager.Manager
}

// operation changes whether, or in which process, one channel runs.
type operation func(fleet *manager.Manager, ctx context.Context, root, name string) error

func operations() map[string]operation {
	return map[string]operation{"start": (*manager.Manager).StartChannel, "stop": (*manager.Manager).StopChannel, "restart": (*manager.Manager).RestartChannel}
}

func (c configured) mount(r router) {
	r.handle("GET /daemon/channels", c.list)
	for verb, run := range operations() {
		r.handle("POST /daemon/channels/{workspace}/{channel}/"+verb, r.inWorkspace(c.operate(run)))
	}
}

func (c configured) list(w http.ResponseWriter, _ *http.Request) error {
	result := api.ConfiguredChannels{Channels: c.channels()}
	for _, warning := range c.fleet.Snapshot().Warnings() {
		result.Warnings = append(result.Warnings, c.secrets.Bounded(warning, maxMessage))
	}
	return reply(w, http.StatusOK, result)
}

func (c configured) operate(run operation) scopedHandler {
	return func(w http.ResponseWriter, r *http.Request, root string) error {
		name := param(r, "channel")
		if err := checkName(name); err != nil {
			return err
		}
		if !listed(c.channels(), root, name) {
			return noSuchChannel(root, name)
		}
		return noContent(w, run(c.fleet, r.Context(), root, name))
	}
}

// channels lists the entries that a workspace owns, then what runs on an entry that
// is gone, and then the entries that no workspace owns.
func (c configured) channels() (list []api.ConfiguredChannel) {
	snapshot, state := c.fleet.Snapshot(), c.fleet.State()

	for _, channel := range snapshot.Channels() {
		fault := channel.Err
		if _, err := snapshot.Channel(channel.Name); errors.Is(err, workspace.ErrAmbiguous) || !channel.Owner.Trusted {
			fault = cmp.Or(err, fault)
		}
		one := c.describe(channel.Channel, workerIn(state, channel.Owner.Root), fault)
		one.WorkspaceID, one.WorkspaceCwd = channel.Owner.ID, channel.Owner.Root
		one.File, one.Source = channel.File, sourceOf(c.registry, channel)
		one.StartsWithServe = snapshot.Starts(channel)
		one.AllowedUsers, one.Operators = channel.AllowedUsers, channel.Operators
		list = append(list, one)
	}
	for _, worker := range state.Workers {
		for _, name := range worker.RequestedChannels {
			if !listed(list, worker.WorkspaceCwd, name) {
				_, fault := snapshot.Channel(name)
				one := c.describe(config.Channel{Name: name}, worker, fault)
				one.WorkspaceID, one.WorkspaceCwd = worker.WorkspaceID, worker.WorkspaceCwd
				list = append(list, one)
			}
		}
	}
	for _, name := range snapshot.Names() {
		if !slices.ContainsFunc(list, func(one api.ConfiguredChannel) bool { return one.Name == name }) {
			_, fault := snapshot.Channel(name)
			list = append(list, c.describe(config.Channel{Name: name}, api.Worker{}, fault))
		}
	}
	return list
}

// describe goes by the settings that the channel runs on, and else by the files.
func (c configured) describe(channel config.Channel, worker api.Worker, fault error) api.ConfiguredChannel {
	valid := fault == nil
	if running, ok := c.fleet.Channel(channel.Name); ok && running.Cwd == worker.WorkspaceCwd {
		channel, valid = running, true
	}
	one := api.ConfiguredChannel{
		Name: channel.Name, Type: c.secrets.String(channel.Type),
		Pairing: valid && usesPairing(channel), Runtime: runtimeOf(channel.Name, worker),
	}
	if fault != nil {
		one.Error = c.secrets.Bounded(fault.Error(), maxMessage)
	}
	return one
}

func listed(list []api.ConfiguredChannel, root, name string) bool {
	return slices.ContainsFunc(list, func(one api.ConfiguredChannel) bool { return one.WorkspaceCwd == root && one.Name == name })
}

func noSuchChannel(root, name string) error {
	return api.Errorf(api.CodeInstanceNotFound, "the workspace %s has no channel named %q; see `channel list`", root, name)
}

func sourceOf(registry *workspace.Registry, channel workspace.Channel) api.Source {
	switch editor, err := registry.EditorOf(channel); {
	case err != nil:
		return api.SourceQwen
	case editor == registry.UserEditor():
		return api.SourceUser
	}
	return api.SourceWorkspace
}

// workerIn returns the worker of the workspace at root, or the zero Worker.
func workerIn(state api.State, root string) api.Worker {
	if i := slices.IndexFunc(state.Workers, func(w api.Worker) bool { return w.WorkspaceCwd == root }); i >= 0 {
		return state.Workers[i]
	}
	return api.Worker{}
}

func runtimeOf(name string, worker api.Worker) api.InstanceRuntime {
	var adapter api.Adapter
	if i := slices.IndexFunc(worker.Adapters, func(a api.Adapter) bool { return a.Name == name }); i >= 0 {
		adapter = worker.Adapters[i]
	}
	switch {
	case !slices.Contains(worker.RequestedChannels, name) || worker.State == api.WorkerStopped:
		return api.InstanceRuntime{State: api.InstanceStopped}
	case worker.State == api.WorkerExited || worker.State == api.WorkerFailed || adapter.State == api.AdapterError:
		return api.InstanceRuntime{State: api.InstanceError, LastError: cmp.Or(worker.Error, adapter.Error)}
	case adapter.State == api.AdapterConnected:
		return api.InstanceRuntime{State: api.InstanceConnected}
	}
	return api.InstanceRuntime{State: api.InstanceStarting}
}
