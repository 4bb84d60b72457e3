package manager

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
)

// settingsState is what the lane knows of the settings files.
type settingsState struct {
	config *Config
	// latest is the last reading, and sound the last that had no file newly damaged
	// or that a person chose to use.
	latest, sound *workspace.Snapshot
	// inForce is what the committed groups were resolved from.
	inForce *workspace.Snapshot
	waiting []api.WaitingEdit
}

// read takes in a new reading, and logs what is new about it.
func (l *settingsState) read(now *workspace.Snapshot) {
	l.config.Secrets.Add(now.Secrets()...)
	var known []string
	if l.latest != nil {
		known = l.latest.Warnings()
	} else {
		l.sound, l.inForce = now, now
	}
	for _, warning := range now.Warnings() {
		if !slices.Contains(known, warning) {
			l.config.Log.Warn("check the settings", "problem", warning)
		}
	}
	if now.Damage(l.sound) == nil {
		l.sound = now
	}
	l.latest, l.waiting = now, l.waitingIn(now)
}

func (l *settingsState) waitingIn(now *workspace.Snapshot) (edits []api.WaitingEdit) {
	for _, w := range now.Workspaces() {
		edit := api.WaitingEdit{WorkspaceCwd: w.Root, Since: time.Now().UTC()}
		for _, file := range now.Waiting() {
			if ownerOf(file) == w.Root {
				edit.Files = append(edit.Files, file)
			}
		}
		if len(edit.Files) == 0 {
			continue
		}
		if i := slices.IndexFunc(l.waiting, func(old api.WaitingEdit) bool { return old.WorkspaceCwd == w.Root }); i >= 0 {
			edit.Since = l.waiting[i].Since
		} else {
			l.config.Log.Warn("settings changed while a turn ran, so they wait: check them, then run `channel reload`", "files", strings.Join(edit.Files, ", "))
		}
		edits = append(edits, edit)
	}
	return edits
}

// ownerOf returns the root of the workspace that has this .env or settings file.
func ownerOf(file string) string {
	if filepath.Base(file) == ".env" {
		return filepath.Dir(file)
	}
	return filepath.Dir(filepath.Dir(file))
}

// resolve groups a selection by the latest reading.
func (l *settingsState) resolve(selection *api.Selection) ([]workspace.Group, error) {
	return resolve(l.latest, selection)
}

// resolve gives no groups for no selection.
func resolve(settings *workspace.Snapshot, selection *api.Selection) ([]workspace.Group, error) {
	if selection == nil {
		return nil, nil
	}
	groups, err := settings.Resolve(workspace.Selection{All: selection.Mode == api.SelectAll, Names: selection.Names})
	for kind, code := range map[error]api.Code{
		workspace.ErrSelection:     api.CodeInvalidSelection,
		workspace.ErrMismatch:      api.CodeChannelWorkspaceMismatch,
		workspace.ErrAmbiguous:     api.CodeAmbiguousWorkspace,
		workspace.ErrUntrusted:     api.CodeUntrustedWorkspace,
		workspace.ErrTooManyOwners: api.CodeWorkspaceLimit,
	} {
		if errors.Is(err, kind) {
			return nil, api.Errorf(code, "%s", err)
		}
	}
	return groups, err
}

// normalize checks a selection's shape, and trims and deduplicates its names.
func normalize(given api.Selection) (*api.Selection, error) {
	selection, err := workspace.Select(given.Names)
	switch {
	case given.Mode == api.SelectAll && len(given.Names) == 0:
		return &api.Selection{Mode: api.SelectAll}, nil
	case given.Mode != api.SelectNames || selection.All:
		return nil, api.Errorf(api.CodeInvalidSelection, `a selection is either {"mode":"all"} or {"mode":"names","names":["NAME"]}, and "all" is no name`)
	case err != nil:
		return nil, api.Errorf(api.CodeInvalidSelection, "%s", err)
	}
	return named(selection.Names), nil
}

// named is the selection of these channels, or nil for none.
func named(names []string) *api.Selection {
	if len(names) == 0 {
		return nil
	}
	return &api.Selection{Mode: api.SelectNames, Names: names}
}

func channelsOf(groups []workspace.Group) []config.Channel {
	var channels []config.Channel
	for _, group := range groups {
		channels = append(channels, group.Channels...)
	}
	return channels
}
