package workspace

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// MaxOwners is the most workspaces that one selection may span.
const MaxOwners = 25

// Selection is the channels that should run: all of the primary workspace, or
// those named. The zero value selects nothing.
type Selection struct {
	All   bool
	Names []string
}

// Select makes a Selection of names as people give them: they are trimmed and
// deduplicated, and "all" alone means all. It fails with ErrSelection.
func Select(names []string) (Selection, error) {
	var selection Selection
	seen := map[string]bool{}
	for _, name := range names {
		if name = strings.TrimSpace(name); !seen[name] {
			selection.Names, seen[name] = append(selection.Names, name), true
		}
	}
	if len(seen) == 1 && seen[settings.All] {
		return Selection{All: true}, nil
	}
	return selection, selection.check()
}

func (s Selection) check() error {
	if s.All == (len(s.Names) > 0) {
		return refuse(ErrSelection, `select either "all" or at least one channel by name`)
	}
	for _, name := range s.Names {
		if err := settings.CheckName(name); err != nil {
			return refusal{ErrSelection, err}
		}
	}
	return nil
}

// IsZero reports whether nothing is selected.
func (s Selection) IsZero() bool { return !s.All && len(s.Names) == 0 }

// Group is the selected channels of one workspace: what one worker runs.
type Group struct {
	Workspace Workspace
	Channels  []config.Channel
	// Env is the worker's whole environment.
	Env []string
	// AgentEnv is Snapshot.AgentEnv of each workspace that the channels may use, by root.
	AgentEnv map[string][]string
}

// Equal reports whether a worker and agents started for g would also do for other.
func (g Group) Equal(other Group) bool { return reflect.DeepEqual(g, other) }

// Names lists the group's channels.
func (g Group) Names() []string {
	names := make([]string, len(g.Channels))
	for i, ch := range g.Channels {
		names[i] = ch.Name
	}
	return names
}

// Resolve groups a selection by owning workspace, in the order of first mention.
// Its error is one of this package's kinds.
func (s *Snapshot) Resolve(selection Selection) ([]Group, error) {
	channels, err := s.selected(selection)
	if err != nil {
		return nil, err
	}
	var groups []Group
	bots := map[string]Channel{}
	for _, ch := range channels {
		if first, taken := bots[ch.bot]; taken && ch.bot != "" {
			return nil, refuse(ErrSameBot, "the channels %q (%s) and %q (%s) are the same bot and would take each other's messages; select one, or give each its own credentials",
				first.Name, first.File, ch.Name, ch.File)
		}
		bots[ch.bot] = ch
		i := slices.IndexFunc(groups, func(g Group) bool { return g.Workspace == ch.Owner })
		if i < 0 {
			i = len(groups)
			groups = append(groups, Group{Workspace: ch.Owner, Env: s.workerEnv(s.workspaceAt(ch.Cwd)), AgentEnv: map[string][]string{}})
		}
		groups[i].Channels = append(groups[i].Channels, ch.Channel)
		for _, w := range ch.Workspaces {
			if groups[i].AgentEnv[w.Dir] == nil {
				groups[i].AgentEnv[w.Dir] = s.AgentEnv(w.Dir)
			}
		}
	}
	if len(groups) > MaxOwners {
		return nil, refuse(ErrTooManyOwners, "the selection spans %d workspaces and the limit is %d; select fewer, or run a second daemon with its own home", len(groups), MaxOwners)
	}
	return groups, nil
}

func (s *Snapshot) selected(selection Selection) ([]Channel, error) {
	if err := selection.check(); err != nil {
		return nil, err
	}
	if selection.All {
		return s.all()
	}
	var channels []Channel
	for _, name := range selection.Names {
		ch, err := s.Channel(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(channels, func(other Channel) bool { return other.Name == name }) {
			channels = append(channels, ch)
		}
	}
	return channels, nil
}

func (s *Snapshot) all() ([]Channel, error) {
	primary := s.workspaces[0]
	switch {
	case primary.err != nil:
		return nil, invalid(primary.err)
	case !primary.Trusted:
		return nil, untrusted(primary.Workspace)
	}
	var channels []Channel
	var errs []error
	for _, ch := range s.channels {
		if ch.Owner.Primary && !ch.foreign {
			channels, errs = append(channels, ch), append(errs, ch.Err)
		}
	}
	if len(channels) > 0 {
		return channels, errors.Join(errs...)
	}
	for _, file := range primary.scope.Files {
		if file.Err != nil {
			return nil, invalid(file.Err)
		}
	}
	return nil, refuse(ErrMismatch, "the primary workspace %s has no channels; run `channel add` there, or select other workspaces' channels by name%s", primary.Root, s.waitingHint())
}

// Channel returns the channel of that name from the one workspace that owns it.
// With ErrUntrusted, and with faults in its own settings, it is returned as well.
func (s *Snapshot) Channel(name string) (Channel, error) {
	var owned []Channel
	for _, ch := range s.channels {
		if ch.Name == name {
			owned = append(owned, ch)
		}
	}
	if len(owned) > 1 {
		if listed := slices.DeleteFunc(slices.Clone(owned), s.unlisted); len(listed) == 1 {
			owned = listed
		}
	}
	switch {
	case len(owned) == 0:
		return Channel{}, s.ownerless(name)
	case len(owned) > 1:
		var roots []string
		for _, ch := range owned {
			roots = append(roots, ch.Owner.Root)
		}
		return Channel{}, refuse(ErrAmbiguous, `the channel %q belongs to several workspaces (%s); set its "cwd" in %s to one of them, or give each its own name`,
			name, strings.Join(roots, ", "), owned[0].File)
	case !owned[0].Owner.Trusted:
		return owned[0], fmt.Errorf("channel %q: %w", name, untrusted(owned[0].Owner))
	}
	return owned[0], owned[0].Err
}

// unlisted is false if the owner's own files name the channel in serve.channels,
// which breaks a tie between owners.
func (s *Snapshot) unlisted(ch Channel) bool {
	ws := s.workspaceAt(ch.Owner.Root)
	own := settings.Scope{Files: ws.own, Variables: ws.scope.Variables}
	return !slices.Contains(own.Startup().Names, ch.Name)
}

// ownerless explains why no workspace owns a name.
func (s *Snapshot) ownerless(name string) error {
	hints := []string{s.waitingHint()}
	for _, ws := range s.workspaces {
		for _, file := range ws.scope.Files {
			if file.Err != nil && (file.Origin != settings.Qwen || file.Mentions(name)) {
				return invalid(fmt.Errorf("the channel %q cannot be looked up: %w", name, file.Err))
			}
		}
		if !ws.Trusted {
			hints = append(hints, fmt.Sprintf(". The settings of %s were not read because it is not trusted; if the channel is there, run `channel trust %[1]s`, or start with --trust", ws.Root))
		}
	}
	for _, ws := range s.workspaces {
		if i := slices.IndexFunc(ws.entries, func(e settings.Entry) bool { return e.Name == name }); i >= 0 {
			message := fmt.Sprintf("%q is not the root of a registered workspace that reads this file; correct it, or start with --workspace for that folder", ws.scope.Cwd(ws.entries[i]))
			return refusal{ErrMismatch, ws.entries[i].Problem(message, "cwd")}
		}
	}
	known := "none is configured"
	if names := s.Names(); len(names) > 0 {
		known = fmt.Sprintf("there are %q", names)
	}
	return refuse(ErrMismatch, "no channel is named %q (%s); correct the name, or run `channel add`%s", name, known, strings.Join(hints, ""))
}

func (s *Snapshot) waitingHint() string {
	if len(s.waiting) == 0 {
		return ""
	}
	return ". An edit to " + strings.Join(s.waiting, " and ") + " was made while a turn ran; check it, then run `channel reload`"
}
