package routes

import (
	"context"
	"errors"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// save applies a channel's new entry whole or not at all. Only its worker can tell
// whether the platform takes the new settings, so a save that it fails on is taken back.
func (m management) save(ctx context.Context, root, name, revision string, change settings.Change, verify bool) error {
	ctx = context.WithoutCancel(ctx) // A client that leaves must not leave half an edit.
	before, _ := m.connection(name)
	wasSound := m.resolves()
	var earlier workspace.Earlier
	var saved settings.View
	err := m.edit(ctx, root, manager.Edit{}, func(editor workspace.Editor) (_ settings.View, err error) {
		if earlier, err = editor.Remember(); err == nil {
			saved, err = editor.Put(revision, name, change)
		}
		return saved, err
	})
	// A bot that fails anyway is no reason to refuse an edit of its other keys, which may be what shuts someone out.
	if now, selected := m.connection(name); err == nil && now != before && (selected || verify) {
		err = m.checkConnects(ctx, root, name, selected)
	}
	if err == nil || saved.Revision == "" || saved.Revision == revision {
		return err
	}
	// Otherwise two faulty channels could never be mended, since each save would fail on the other.
	if !wasSound && !m.resolves() {
		return api.Errorf(api.CodeSettingsInvalidConfig, "saved, but it takes effect only once an earlier fault is mended: %v", err)
	}
	reverted := errors.New("the daemon is stopping")
	// If the earlier settings do not start either, the status says so.
	_ = m.fleet.Edit(ctx, manager.Edit{Save: func() error {
		reverted = m.editor(root).Revert(saved.Revision, earlier)
		return reverted
	}})
	if reverted != nil {
		return api.Errorf(api.CodeSettingsConflict, "the edit failed (%v), and could not be taken back: %v", err, reverted)
	}
	return err
}

// connection is what decides whether a channel connects.
type connection struct{ options, proxy string }

// connection goes by the settings that the channel runs on, and else by the files. It is
// zero for a stopped channel that gets its credentials by a login, after its first save.
func (m management) connection(name string) (c connection, selected bool) {
	channel, selected := m.fleet.Channel(name)
	if !selected {
		configured, _ := m.fleet.Snapshot().Channel(name)
		if typ, _ := catalog.Find(configured.Type); !typ.Login {
			channel = configured.Channel
		}
	}
	return connection{string(channel.Options), channel.Proxy}, selected
}

// checkConnects looks at a selected channel's adapter, since beside a bot that connects the
// fleet goes on without this one.
func (m management) checkConnects(ctx context.Context, root, name string, selected bool) (err error) {
	var cause string
	if selected {
		cause = runtimeOf(name, workerIn(m.fleet.State(), m.owner(root, name))).LastError
	} else if cause, err = m.fleet.Probe(ctx, name); err != nil {
		cause = err.Error()
	}
	if cause == "" {
		return nil
	}
	return api.Errorf(api.CodeSettingsInvalidConfig, "nothing was saved, since the channel does not connect with these settings: %s", cause)
}

// resolves reports whether the files, as last read, are in order for the selected channels.
func (m management) resolves() bool {
	selection := m.fleet.State().Selection
	if selection == nil {
		return true
	}
	_, err := m.fleet.Snapshot().Resolve(workspace.Selection{All: selection.Mode == api.SelectAll, Names: selection.Names})
	return err == nil
}
