package manager

import (
	"context"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
)

// StartChannel adds a channel of the workspace at root to the selection.
func (m *Manager) StartChannel(ctx context.Context, root, name string) error {
	return m.mutate(ctx, func(ctx context.Context) error {
		f := m.fleet
		f.reread(false)
		alone, err := m.config.Settings.Resolve(*named([]string{name}))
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
		_, err = f.choose(ctx, change{selection: selection, renew: func(s slot) bool { return s.group.Root == root && !s.running() }})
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
		var groups []Group
		for _, group := range m.fleet.groups {
			group.Channels = slices.DeleteFunc(slices.Clone(group.Channels), func(c config.Channel) bool { return c.Name == name })
			if len(group.Channels) > 0 {
				groups = append(groups, group)
			}
		}
		_, err := m.fleet.apply(ctx, change{selection: m.fleet.without(name), groups: groups, renew: renewNone, unattended: true})
		return err
	})
}

// RestartChannel replaces the worker that runs a channel of the workspace at root.
func (m *Manager) RestartChannel(ctx context.Context, root, name string) error {
	return m.mutate(ctx, func(ctx context.Context) error {
		switch selected, err := owned(m.fleet.groups, root, name); {
		case err != nil:
			return err
		case !selected:
			return api.Errorf(api.CodeWorkerNotEnabled, "channel %q is not running: start it instead", name)
		}
		m.fleet.reread(false)
		_, err := m.fleet.choose(ctx, change{selection: m.fleet.selection, renew: func(s slot) bool { return s.group.Root == root }})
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
		selection := f.selection
		if selected, _ := owned(f.groups, edit.Root, edit.Removed); selected && (selection.Mode != api.SelectAll || len(f.names()) == 1) {
			selection = f.without(edit.Removed)
		}
		return m.refusal(ctx, f.refresh(ctx, selection))
	})
}

// owned reports whether the workspace at root has the channel. Another's is an error.
func owned(groups []Group, root, name string) (bool, error) {
	i := slices.IndexFunc(groups, func(group Group) bool { return hasChannel(group, name) })
	if i >= 0 && groups[i].Root != root {
		return false, api.Errorf(api.CodeOwnerMismatch, "channel %q belongs to the workspace %s: manage it there", name, groups[i].Root)
	}
	return i >= 0, nil
}

// named is the selection of these channels, or nil for none.
func named(names []string) *api.Selection {
	if len(names) == 0 {
		return nil
	}
	return &api.Selection{Mode: api.SelectNames, Names: names}
}

// names returns a copy of the committed channels' names, in the selection's order.
func (f *fleet) names() []string {
	if f.selection != nil && f.selection.Mode == api.SelectNames {
		return slices.Clone(f.selection.Names)
	}
	return namesOf(channelsOf(f.groups))
}

func (f *fleet) without(name string) *api.Selection {
	return named(slices.DeleteFunc(f.names(), func(other string) bool { return other == name }))
}
