// Package workspace knows the folders that agents work in: which are registered
// and trusted, which owns each channel, and what environment their processes get.
//
// A Registry loads an immutable Snapshot of all settings, and a Snapshot resolves
// a Selection of channels to one Group for each worker.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/editguard"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// Workspace is a registered folder.
type Workspace struct {
	ID string
	// Root is absolute and free of symbolic links.
	Root string
	// Name is the folder's base name, made unique. Chats see it instead of Root.
	Name             string
	Primary, Trusted bool
}

// Options configures a Registry.
type Options struct {
	Home home.Home
	// Folders are the workspaces, the primary first. None means the current folder.
	Folders []string
	// Trust trusts all of Folders, whatever the settings say.
	Trust bool
	// Environ is the daemon's environment. Nil means os.Environ().
	Environ []string
	// Token is the daemon's bearer token, which is kept from agents and workers.
	Token string
	// Log may be nil.
	Log *slog.Logger
}

// Registry is the fixed set of a daemon's workspaces. It is safe for concurrent use.
type Registry struct {
	home       home.Home
	workspaces []Workspace // Trusted only by Options.Trust
	environ    map[string]string
	token      string
	guards     map[string]*editguard.Guard // by root, and by userQwen
	// turns counts those that run, in all workspaces.
	turns   int
	turnsMu sync.Mutex
}

// The files of a workspace, as indexes into what its guard returns.
const (
	qwenFile = iota
	ownFile
	envFile
)

func filesOf(root string) []string {
	return []string{
		qwenFile: filepath.Join(root, ".qwen", "settings.json"),
		ownFile:  filepath.Join(root, ".chanfleet", "settings.json"),
		envFile:  filepath.Join(root, ".env"),
	}
}

// NewRegistry registers the folders, which must exist. It reads no settings.
func NewRegistry(options Options) (*Registry, error) {
	if options.Environ == nil {
		options.Environ = os.Environ()
	}
	if len(options.Folders) == 0 {
		options.Folders = []string{"."}
	}
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	r := &Registry{home: options.Home, environ: SplitEnv(options.Environ), token: options.Token, guards: map[string]*editguard.Guard{}}
	for _, folder := range options.Folders {
		root, err := Canonical(folder)
		if err != nil {
			return nil, err
		}
		if r.guards[root] != nil {
			continue
		}
		r.workspaces = append(r.workspaces, Workspace{
			ID: home.WorkspaceID(root), Root: root, Name: r.freeName(filepath.Base(root)),
			Primary: len(r.workspaces) == 0, Trusted: options.Trust,
		})
		r.guards[root] = editguard.New(editguard.Config{State: r.home.State(root), Paths: filesOf(root), Harmless: r.harmlessPart, Log: log})
	}
	r.guardUserQwen(log)
	return r, nil
}

// Canonical returns the root that a folder has as a workspace.
func Canonical(folder string) (string, error) {
	root, err := filepath.Abs(settings.ExpandHome(folder))
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", fmt.Errorf("workspace %q must be a folder that exists: %w", folder, err)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", fmt.Errorf("workspace %q must be a folder, not a file", folder)
	}
	return root, nil
}

func (r *Registry) freeName(base string) string {
	if base == string(filepath.Separator) {
		base = "root"
	}
	name := base
	for n := 2; slices.ContainsFunc(r.workspaces, func(w Workspace) bool { return w.Name == name }); n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	return name
}

// Reload is Load for a person's explicit reload: it first lets in the edits that wait.
func (r *Registry) Reload() (*Snapshot, error) {
	var errs []error
	for _, guard := range r.guards {
		errs = append(errs, guard.Accept())
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return r.Load(), nil
}

// Close must be called after the last turn. Without it, an edit made before the
// next start waits for a reload, as it does after a crash.
func (r *Registry) Close() {
	for _, guard := range r.guards {
		guard.Close()
	}
}

// harmlessPart returns accepted[i] with as much of an edit as only narrows access.
func (r *Registry) harmlessPart(accepted []settings.Source, i int, edited settings.Source) settings.Source {
	if i == envFile {
		before, errBefore := settings.ParseEnv(accepted[i])
		after, errAfter := settings.ParseEnv(edited)
		if errBefore == nil && errAfter == nil && maps.Equal(before, after) {
			return edited
		}
		return accepted[i]
	}

	earlier, origin := r.userFiles(nil), settings.Qwen
	if i == ownFile {
		earlier, origin = append(earlier, settings.Parse(accepted[qwenFile], settings.Qwen)), settings.Workspace
	}
	return narrowed(accepted[i], edited, origin, earlier)
}

// narrowed is harmlessPart for a settings file that overrides the earlier ones.
func narrowed(accepted, edited settings.Source, origin settings.Origin, earlier []*settings.File) settings.Source {
	if edited.Blank() && !accepted.Blank() {
		return accepted // An editor is half way, and what follows must be held against the old.
	}
	before, after := settings.Parse(accepted, origin), settings.Parse(edited, origin)
	if settings.Narrows(before, after, earlier) {
		return edited
	}
	return settings.Narrow(before, after, earlier)
}
