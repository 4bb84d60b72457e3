package workspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Snapshot is all settings at one moment. It is immutable, and callers must not
// change what it returns.
type Snapshot struct {
	home       home.Home
	environ    map[string]string
	workspaces []*loaded // the primary first
	channels   []Channel
	secrets    settings.Secrets
	files      []fileState
	logins     []string
	waiting    []string
	warnings   []string
}

// Channel is a configured channel in a workspace that owns it.
type Channel struct {
	// Channel is complete unless Err is set.
	config.Channel
	Owner Workspace
	// File is where its entry is.
	File string
	// Err is an ErrSettings, or nil.
	Err error
	// NeedsLogin is true if `channel login` is all that Err asks for.
	NeedsLogin bool

	bot     string
	foreign bool // a type of Qwen Code's, in its file, that Chanfleet lacks
}

type fileState struct {
	settings.Source
	err error
}

func (s *Snapshot) file(path string) (fileState, bool) {
	if i := slices.IndexFunc(s.files, func(file fileState) bool { return file.Path == path }); i >= 0 {
		return s.files[i], true
	}
	return fileState{}, false
}

// Workspaces lists the registered workspaces, the primary first.
func (s *Snapshot) Workspaces() []Workspace {
	workspaces := make([]Workspace, len(s.workspaces))
	for i, ws := range s.workspaces {
		workspaces[i] = ws.Workspace
	}
	return workspaces
}

// Primary returns the first workspace.
func (s *Snapshot) Primary() Workspace { return s.workspaces[0].Workspace }

// Find returns the workspace with that ID or absolute path; "" means the primary.
// It fails with ErrMismatch, or returns the workspace together with ErrUntrusted.
func (s *Snapshot) Find(idOrPath string) (Workspace, error) {
	root := idOrPath
	if filepath.IsAbs(root) && s.workspaceAt(root) == nil {
		root, _ = filepath.EvalSymlinks(root) // A path that leads nowhere matches nothing.
	}
	for _, ws := range s.workspaces {
		if idOrPath != "" && ws.ID != idOrPath && ws.Root != root {
			continue
		}
		if !ws.Trusted {
			return ws.Workspace, untrusted(ws.Workspace)
		}
		return ws.Workspace, nil
	}
	return Workspace{}, refuse(ErrMismatch, "%q is not a registered workspace; start serve with --workspace for its folder", idOrPath)
}

func (s *Snapshot) workspaceAt(root string) *loaded {
	if i := slices.IndexFunc(s.workspaces, func(ws *loaded) bool { return ws.Root == root }); i >= 0 {
		return s.workspaces[i]
	}
	return nil
}

// Channels lists every channel, valid or not, once for each workspace that owns it.
func (s *Snapshot) Channels() []Channel { return s.channels }

// Names lists the name of every entry, also of those that no workspace owns.
// Channel says what is wrong with them.
func (s *Snapshot) Names() []string {
	var names []string
	for _, ws := range s.workspaces {
		for _, entry := range ws.entries {
			names = append(names, entry.Name)
		}
	}
	return distinct(names)
}

// Agent returns the agent of sessions in that workspace that belong to no channel.
func (s *Snapshot) Agent(root string) (config.Agent, error) {
	w, err := s.Find(root)
	if err != nil {
		return config.Agent{}, err
	}
	ws := s.workspaceAt(w.Root)
	agent, err := ws.scope.Agent()
	agent.Sandbox.Owner = w.Root
	if slices.ContainsFunc(agent.Args, s.containsSecret) {
		err = errors.New("agent.args would put a bot, webhook or daemon secret on a command line; take it out")
	}
	return s.withoutSecrets(agent), invalid(errors.Join(ws.err, err))
}

// Secrets lists what to mask in output: the secrets of all channels, selected or
// not and valid or not, and the daemon's token.
func (s *Snapshot) Secrets() []string { return slices.Concat(s.secrets.Values, s.secrets.Others) }

// Warnings lists what deserves a look but need not stop anything, including the
// files that cannot be read.
func (s *Snapshot) Warnings() []string {
	warnings := slices.Clone(s.warnings)
	for _, file := range s.files {
		if file.err != nil {
			warnings = append(warnings, file.err.Error())
		}
	}
	return distinct(warnings)
}

// Waiting lists the files that changed while a turn ran. The
// snapshot holds their earlier content, until Registry.Reload.
func (s *Snapshot) Waiting() []string { return s.waiting }

// Files lists the paths to watch. They, and their folders, need not exist.
func (s *Snapshot) Files() []string {
	paths := slices.Clone(s.logins)
	for _, file := range s.files {
		paths = append(paths, file.Path)
	}
	return distinct(paths)
}

// Variables names those that the files refer to or give as a secretEnv, and the token's.
func (s *Snapshot) Variables() []string {
	names := slices.Clone(s.secrets.Variables)
	for _, file := range s.files {
		names = append(names, file.References()...)
	}
	return names
}

// Changed lists the files that had other content in the snapshot before.
func (s *Snapshot) Changed(before *Snapshot) (paths []string) {
	for _, now := range s.files {
		if was, ok := before.file(now.Path); ok && !now.Same(was.Source) {
			paths = append(paths, now.Path)
		}
	}
	return paths
}

// Damage reports, as an ErrSettings, the files that were in order in the snapshot
// before and are now missing, empty or invalid. A watcher must leave them out.
func (s *Snapshot) Damage(before *Snapshot) error {
	var errs []error
	for _, now := range s.files {
		switch was, ok := before.file(now.Path); {
		case !ok || was.err != nil:
		case now.err != nil:
			errs = append(errs, now.err)
		case now.Blank() && !was.Blank():
			errs = append(errs, fmt.Errorf("%s is missing or empty; restore it, or run `channel reload` if that is meant", now.Path))
		}
	}
	return invalid(errors.Join(errs...))
}

// Roots lists the registered workspaces, whose settings a sandbox protects.
func (r *Registry) Roots() []string {
	roots := make([]string, len(r.workspaces))
	for i, w := range r.workspaces {
		roots[i] = w.Root
	}
	return roots
}

// Sandboxed reports whether any channel's agent is to run in a sandbox.
func (s *Snapshot) Sandboxed() bool {
	return slices.ContainsFunc(s.channels, func(c Channel) bool { return c.Agent.Sandbox.On() })
}
