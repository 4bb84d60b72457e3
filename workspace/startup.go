package workspace

import (
	"fmt"
	"slices"

	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Startup returns the channels that start with the daemon, in all workspaces. If the
// Chanfleet file that defines a channel has serve.channels, that decides. Every other
// channel follows the serve.channels that holds in the primary workspace.
//
// The selection is zero if nothing is to start. Each of skipped is worth a log line: a
// bad name, or why the setting as a whole does not count.
func (s *Snapshot) Startup() (selection Selection, skipped []error) {
	primary := s.workspaces[0]
	general := primary.scope.Startup()
	switch {
	case primary.err != nil:
		return Selection{}, []error{invalid(fmt.Errorf("serve.channels is not restored: %w", primary.err))}
	case !primary.Trusted && general.File != "":
		general, skipped = settings.Startup{}, []error{fmt.Errorf("serve.channels of %s is not restored: %w", general.File, untrusted(primary.Workspace))}
	}
	for _, problem := range general.Skipped {
		skipped = append(skipped, problem)
	}
	var names []string
	for _, name := range general.Names {
		switch {
		case !slices.Contains(s.Names(), name):
			skipped = append(skipped, fmt.Errorf("%s: serve.channels names %q, which no settings file defines; take it out", general.File, name))
		case !s.listedByOwnFile(name):
			names = append(names, name)
		case slices.ContainsFunc(s.channels, func(ch Channel) bool { return ch.Name == name && s.Starts(ch) }):
			names = append(names, name)
		}
	}
	all := general.All
	for _, ch := range s.channels {
		starts := s.Starts(ch)
		if all = all && starts == ch.Owner.Primary; starts && !ch.foreign {
			names = append(names, ch.Name)
		}
	}
	if all {
		return Selection{All: true}, skipped
	}
	return Selection{Names: distinct(names)}, skipped
}

// Starts reports whether a channel starts with the daemon.
func (s *Snapshot) Starts(ch Channel) bool {
	list, own := s.ownStartup(ch)
	if !own {
		list = s.workspaces[0].scope.Startup()
	}
	// "all" reaches past the primary workspace only in a workspace's own file.
	all := list.All && (ch.Owner.Primary || own && ch.File != s.home.Settings())
	return ch.Owner.Trusted && (own || s.workspaces[0].Trusted) && (all || slices.Contains(list.Names, ch.Name))
}

func (s *Snapshot) ownStartup(ch Channel) (settings.Startup, bool) {
	scope := s.workspaceAt(ch.Owner.Root).scope
	for _, file := range scope.Files {
		if file.Path == ch.File {
			return scope.OwnStartup(file)
		}
	}
	return settings.Startup{}, false
}

// listedByOwnFile reports whether a name's own file decides if it starts.
func (s *Snapshot) listedByOwnFile(name string) bool {
	return slices.ContainsFunc(s.channels, func(ch Channel) bool {
		_, own := s.ownStartup(ch)
		return ch.Name == name && own
	})
}

// starts is Snapshot.Starts for an entry of the file, which may be for a workspace that
// is not registered.
func (t target) starts(name string) bool {
	for _, ch := range t.snapshot.channels {
		if ch.Name == name && ch.File == t.file.Path && ch.Owner.Trusted {
			return t.snapshot.Starts(ch)
		}
	}
	own, _ := t.scope.OwnStartup(t.file)
	return own.Includes(name)
}

// withStartup extends an edit of the file so that one of its channels starts with the
// daemon, or does not. A new list takes in the other channels that it will decide for.
func (t target) withStartup(edit settings.Edit, name string, on bool) settings.Edit {
	if own, _ := t.scope.OwnStartup(t.file); t.file.Defines(name) && t.starts(name) == on && (on || !slices.Contains(own.Names, name)) {
		return edit
	}
	general := slices.Contains(t.snapshot.workspaces[0].scope.Files, t.file)
	var seed []string
	for _, ch := range t.snapshot.channels {
		_, own := t.snapshot.ownStartup(ch)
		if t.snapshot.Starts(ch) && !ch.foreign && (ch.File == t.file.Path || general && !own) {
			seed = append(seed, ch.Name)
		}
	}
	return edit.Listing(t.file, name, on, seed)
}
