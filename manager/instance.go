package manager

import (
	"context"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/workspace"
)

// StartChannel adds a channel of the workspace at root to the selection.
func (m *Manager) StartChannel(ctx context.Context, root, name string) error {
	return m.mutate(ctx, func(ctx context.Context) error {
		f := m.fleet
		f.reread()
		alone, err := f.settingsState.resolve(named([]string{name}))
		if err != nil {
			return err
		}
		if _, err := owned(alone, root, name); err != nil {
			return err
		}
		selection := f.selection
		if names := f.names(); !slices.Contains(names, name) {
			selection = named(append(names, name))
		}
		_, err = f.choose(ctx, change{selection: selection, renew: func(s slot) bool { return s.root() == root && !s.running() }})
		return err
	})
}

// StopChannel takes a channel of the workspace at root out of the selection.
func (m *Manager) StopChannel(ctx context.Context, root, name string) error {
	return m.mutate(ctx, func(ctx context.Context) error {
		if selected, err := owned(m.fleet.groups, root, name); !selected {
			return err
		}
		// The files are not read, so that a broken one cannot keep a bot running.
		var groups []workspace.Group
		for _, group := range m.fleet.groups {
			if group = lacking(group, name); len(group.Channels) > 0 {
				groups = append(groups, group)
			}
		}
		_, err := m.fleet.apply(ctx, change{selection: m.fleet.without(name), groups: groups, renew: renewNone, lenient: true})
		return err
	})
}

// lacking returns the group as it would have been resolved without a channel.
func lacking(group workspace.Group, name string) workspace.Group {
	group.Channels = slices.DeleteFunc(slices.Clone(group.Channels), func(c config.Channel) bool { return c.Name == name })
	envs := map[string][]string{}
	for _, channel := range group.Channels {
		for _, used := range channel.Workspaces {
			envs[used.Dir] = group.AgentEnv[used.Dir]
		}
	}
	group.AgentEnv = envs
	return group
}

// RestartChannel replaces the worker that runs a channel of the workspace at root.
func (m *Manager) RestartChannel(ctx context.Context, root, name string) error {
	return m.mutate(ctx, func(ctx context.Context) error {
		switch selected, err := owned(m.fleet.groups, root, name); {
		case err != nil:
			return err
		case !selected:
			return refuse(WorkerNotEnabled, "channel %q is not running: start it instead", name)
		}
		m.fleet.reread()
		_, err := m.fleet.choose(ctx, change{selection: m.fleet.selection, renew: func(s slot) bool { return s.root() == root }})
		return err
	})
}

// Edit is a change to the settings of the workspace at Root.
type Edit struct {
	Root string
	// Save writes the file. Its error is returned as it is, and nothing else happens.
	Save func() error
	// Removed names a channel that Save deletes, which then leaves the selection.
	Removed string
}

// Edit saves settings and replaces the workers that they change. If those fail to
// start, the old ones are restored and the file stays as saved.
func (m *Manager) Edit(ctx context.Context, edit Edit) error {
	return m.do(ctx, func(ctx context.Context) error {
		f := m.fleet
		if err := edit.Save(); err != nil {
			return err
		}
		f.reread()
		selection := f.selection
		if selected, _ := owned(f.groups, edit.Root, edit.Removed); selected && (selection.Mode != fleetstate.SelectAll || len(f.names()) == 1) {
			selection = f.without(edit.Removed)
		}
		return m.refusal(ctx, f.refresh(ctx, selection))
	})
}

// owned reports whether the workspace at root has the channel. Another's is an error.
func owned(groups []workspace.Group, root, name string) (bool, error) {
	i := slices.IndexFunc(groups, func(group workspace.Group) bool { return slices.Contains(group.Names(), name) })
	if i >= 0 && groups[i].Workspace.Root != root {
		return false, refuse(OwnerMismatch, "channel %q belongs to the workspace %s: manage it there", name, groups[i].Workspace.Root)
	}
	return i >= 0, nil
}

// names returns a copy of the committed channels' names, in the selection's order.
func (f *fleet) names() []string {
	if f.selection != nil && f.selection.Mode == fleetstate.SelectNames {
		return slices.Clone(f.selection.Names)
	}
	return namesOf(f.groups)
}

func namesOf(groups []workspace.Group) (names []string) {
	for _, group := range groups {
		names = append(names, group.Names()...)
	}
	return names
}

func (f *fleet) without(name string) *fleetstate.Selection {
	return named(slices.DeleteFunc(f.names(), func(other string) bool { return other == name }))
}
