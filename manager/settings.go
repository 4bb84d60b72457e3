package manager

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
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
	waiting []fleetstate.WaitingEdit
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

func (l *settingsState) waitingIn(now *workspace.Snapshot) (edits []fleetstate.WaitingEdit) {
	for _, w := range now.Workspaces() {
		edit := fleetstate.WaitingEdit{WorkspaceCwd: w.Root, Since: time.Now().UTC()}
		for _, file := range now.Waiting() {
			if ownerOf(now, file) == w.Root {
				edit.Files = append(edit.Files, file)
			}
		}
		if len(edit.Files) == 0 {
			continue
		}
		if i := slices.IndexFunc(l.waiting, func(old fleetstate.WaitingEdit) bool { return old.WorkspaceCwd == w.Root }); i >= 0 {
			edit.Since = l.waiting[i].Since
		} else {
			l.config.Log.Warn("settings changed while a turn ran, so they wait: check them, then run `channel reload`", "files", strings.Join(edit.Files, ", "))
		}
		edits = append(edits, edit)
	}
	return edits
}

// ownerOf returns the root of the workspace that has this .env or settings file. Qwen
// Code's user-level file is in none, and is shown with the primary.
func ownerOf(settings *workspace.Snapshot, file string) string {
	folder := filepath.Dir(file)
	if filepath.Base(file) != ".env" {
		folder = filepath.Dir(folder)
	}
	owner, _ := settings.Find(folder)
	return cmp.Or(owner.Root, settings.Primary().Root)
}

// resolve groups a selection by the latest reading.
func (l *settingsState) resolve(selection *fleetstate.Selection) ([]workspace.Group, error) {
	return resolve(l.latest, selection)
}

// resolve gives no groups for no selection.
func resolve(settings *workspace.Snapshot, selection *fleetstate.Selection) ([]workspace.Group, error) {
	if selection == nil {
		return nil, nil
	}
	groups, err := settings.Resolve(workspace.Selection{All: selection.Mode == fleetstate.SelectAll, Names: selection.Names})
	for kind, code := range map[error]Reason{
		workspace.ErrSelection:     InvalidSelection,
		workspace.ErrMismatch:      ChannelWorkspaceMismatch,
		workspace.ErrAmbiguous:     AmbiguousWorkspace,
		workspace.ErrUntrusted:     UntrustedWorkspace,
		workspace.ErrTooManyOwners: WorkspaceLimit,
	} {
		if errors.Is(err, kind) {
			return nil, refuse(code, "%s", err)
		}
	}
	return groups, err
}

// normalize checks a selection's shape, and trims and deduplicates its names.
func normalize(given fleetstate.Selection) (*fleetstate.Selection, error) {
	selection, err := workspace.Select(given.Names)
	switch {
	case given.Mode == fleetstate.SelectAll && len(given.Names) == 0:
		return &fleetstate.Selection{Mode: fleetstate.SelectAll}, nil
	case given.Mode != fleetstate.SelectNames || selection.All:
		return nil, refuse(InvalidSelection, `a selection is either {"mode":"all"} or {"mode":"names","names":["NAME"]}, and "all" is no name`)
	case err != nil:
		return nil, refuse(InvalidSelection, "%s", err)
	}
	return named(selection.Names), nil
}

// named is the selection of these channels, or nil for none.
func named(names []string) *fleetstate.Selection {
	if len(names) == 0 {
		return nil
	}
	return &fleetstate.Selection{Mode: fleetstate.SelectNames, Names: names}
}

func channelsOf(groups []workspace.Group) []config.Channel {
	var channels []config.Channel
	for _, group := range groups {
		channels = append(channels, group.Channels...)
	}
	return channels
}
