package workspace

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// loaded is a workspace with the settings that hold in it.
type loaded struct {
	Workspace
	scope   settings.Scope
	entries []settings.Entry
	// own are the workspace's files among scope.Files.
	own     []*settings.File
	overlay map[string]string
	// err is a fault that concerns every channel here.
	err error
}

// loader builds one Snapshot.
type loader struct {
	*Snapshot
	user    []*settings.File
	vars    settings.Variables
	userErr error
	roots   map[string]string // remembers canonical paths
	private map[string]string // secrets.env
}

// Load reads all settings. It cannot fail: a fault shows when something that
// depends on it is asked for.
func (r *Registry) Load() *Snapshot { return r.load(nil) }

// Mix returns the settings of base, with the one file at path as it is in other.
func (r *Registry) Mix(base, other *Snapshot, path string) *Snapshot {
	d := drafts{}
	for _, file := range base.files {
		d[file.Path] = file.Source
	}
	if file, ok := other.file(path); ok {
		d[path] = file.Source
	}
	return r.load(d)
}

// drafts is content, by path, to load in place of what is on disk.
type drafts map[string]settings.Source

func (d drafts) read(path string) settings.Source {
	if draft, ok := d[path]; ok {
		return draft
	}
	return settings.Read(path)
}

func (r *Registry) load(d drafts) *Snapshot {
	l := r.newLoader(d)
	_, l.waiting = r.readUserQwen(nil)
	for _, w := range l.trust(r.workspaces) {
		var sources []settings.Source
		if w.Trusted {
			var waiting []string
			sources, waiting = r.guards[w.Root].Read()
			for i, source := range sources {
				if draft, ok := d[source.Path]; ok {
					sources[i] = draft
				}
			}
			l.waiting = append(l.waiting, slices.DeleteFunc(waiting, l.isUserFile)...)
		}
		l.workspaces = append(l.workspaces, l.workspace(w, sources))
	}
	l.collectSecrets(r.token)
	for _, ws := range l.workspaces {
		for _, entry := range ws.entries {
			if l.canonical(ws.Root, ws.scope.Cwd(entry)) == ws.Root {
				l.add(ws, entry)
			}
		}
	}
	return l.Snapshot
}

func (r *Registry) newLoader(d drafts) *loader {
	l := &loader{Snapshot: &Snapshot{home: r.home, environ: r.environ}, user: r.userFiles(d), roots: map[string]string{}}
	for _, file := range l.user {
		l.note(file.Source, file.Err, file.Warnings)
	}
	source := d.read(r.home.Secrets())
	private, err := settings.ParseEnv(source)
	l.note(source, err, nil)
	l.private, l.vars = private, settings.Variables{private, r.environ}
	l.userErr = errors.Join(l.user[len(l.user)-1].Err, err)
	return l
}

// userFiles returns the user-level files, Chanfleet's own last.
func (r *Registry) userFiles(d drafts) []*settings.File {
	own := settings.Parse(d.read(r.home.Settings()), settings.User)
	if r.guards[userQwen] == nil {
		return []*settings.File{own}
	}
	qwen, _ := r.readUserQwen(d)
	return []*settings.File{settings.Parse(qwen, settings.Qwen), own}
}

// isUserFile is true of a workspace's file when the workspace is the user's home folder.
func (l *loader) isUserFile(path string) bool {
	return slices.ContainsFunc(l.user, func(f *settings.File) bool {
		return path == filepath.Join(l.canonical("", filepath.Dir(f.Path)), filepath.Base(f.Path))
	})
}

func (l *loader) note(source settings.Source, err error, warnings []settings.Problem) {
	l.files = append(l.files, fileState{source, err})
	l.warn(warnings...)
}

func (l *loader) warn(warnings ...settings.Problem) {
	for _, warning := range warnings {
		l.warnings = append(l.warnings, warning.Error())
	}
}

func (l *loader) trust(registered []Workspace) []Workspace {
	folders, warnings := l.user[len(l.user)-1].TrustedFolders(l.vars)
	l.warn(warnings...)
	workspaces := slices.Clone(registered)
	for i, w := range workspaces {
		workspaces[i].Trusted = w.Trusted || slices.ContainsFunc(folders, func(folder string) bool { return l.canonical("/", folder) == w.Root })
	}
	return workspaces
}

// canonical resolves a path from the settings. One that does not exist stays as it is.
func (l *loader) canonical(base, path string) string {
	if path = settings.ExpandHome(strings.TrimSpace(path)); !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if path == base {
		return base
	}
	root, known := l.roots[path]
	if !known {
		var err error
		if root, err = filepath.EvalSymlinks(path); err != nil {
			root = path
		}
		l.roots[path] = root
	}
	return root
}

// workspace merges a workspace's files, if it has any in force, over the user's.
func (l *loader) workspace(w Workspace, sources []settings.Source) *loaded {
	s := &loaded{Workspace: w, err: l.userErr}
	for i, source := range sources {
		switch {
		case i == envFile:
			overlay, err := settings.ParseEnv(source)
			l.note(source, err, nil)
			s.overlay, s.err = extend(overlay, l.environ), errors.Join(s.err, err)
		case l.isUserFile(source.Path):
		case i == qwenFile:
			s.own = append(s.own, settings.Parse(source, settings.Qwen))
		default:
			file := settings.Parse(source, settings.Workspace)
			s.own, s.err = append(s.own, file), errors.Join(s.err, file.Err)
		}
	}
	for _, file := range s.own {
		l.note(file.Source, file.Err, file.Warnings)
	}
	s.scope = settings.Scope{Home: l.home, Files: slices.Concat(l.user, s.own), Variables: append(settings.Variables{s.overlay}, l.vars...)}
	s.entries = s.scope.Entries()
	return s
}

func (l *loader) collectSecrets(token string) {
	found := settings.Secrets{Values: []string{token}, Variables: settings.TokenVariables()}
	found.Others = slices.DeleteFunc(slices.Collect(maps.Values(l.private)), settings.Ordinary)
	for _, name := range found.Variables {
		found.Values = append(found.Values, l.environ[name])
	}
	sawUser := false
	for _, ws := range l.workspaces {
		scope := ws.scope
		if sawUser && len(ws.overlay) == 0 && !slices.ContainsFunc(ws.own, func(f *settings.File) bool { return len(f.Data) > 0 }) {
			continue // It would give the same as the last such workspace.
		}
		sawUser = sawUser || len(ws.overlay) == 0
		here := scope.Secrets()
		found.Values = append(found.Values, here.Values...)
		found.Variables = append(found.Variables, here.Variables...)
		found.Others = append(found.Others, here.Others...)
	}
	l.secrets = settings.Secrets{Values: distinct(found.Values), Variables: distinct(found.Variables), Others: distinct(found.Others)}
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}

// add checks an entry that the workspace owns.
func (l *loader) add(ws *loaded, entry settings.Entry) {
	checked := ws.scope.Channel(entry)
	ch := Channel{Channel: checked.Config, Owner: ws.Workspace, File: entry.File.Path, bot: checked.Bot}
	ch.Cwd, ch.Agent = ws.Root, l.withoutSecrets(ch.Agent)
	ch.Agent.Sandbox.Owner = ws.Root
	errs := []error{ws.err, l.route(&ch.Channel, ws, entry, checked.Folders), l.exposure(ch.Channel, entry)}
	for _, file := range ws.scope.Files[slices.Index(ws.scope.Files, entry.File):] {
		if file.Origin == settings.Qwen && file.Err != nil && file.Mentions(entry.Name) {
			errs = append(errs, file.Err) // It was meant to replace this entry.
		}
	}
	ch.Err = invalid(errors.Join(append(errs, checked.Err)...))
	ch.NeedsLogin = checked.NeedsLogin && errors.Join(errs...) == nil
	if ch.foreign = checked.Unsupported && entry.File.Origin == settings.Qwen; ch.foreign {
		l.warn(entry.Problem(`is not a type that Chanfleet has, so "all" leaves this channel out`, "type"))
	}
	if checked.LoginFile != "" {
		l.logins = append(l.logins, checked.LoginFile)
	}
	l.warn(checked.Warnings...)
	l.channels = append(l.channels, ch)
}

// route fills in the workspaces that a channel's conversations may use.
func (l *loader) route(ch *config.Channel, owner *loaded, entry settings.Entry, folders []string) error {
	var errs []error
	ch.Workspaces = []config.Workspace{{Name: owner.Name, Dir: owner.Root}}
	names := []string{owner.Name}
	for _, folder := range folders {
		root := l.canonical(owner.Root, folder)
		switch ws := l.workspaceAt(root); {
		case ws == nil:
			errs = append(errs, entry.Problem(fmt.Sprintf("%s is not a registered workspace; start with --workspace %[1]s", root), "workspaces"))
		case !ws.Trusted:
			errs = append(errs, entry.Problem(untrusted(ws.Workspace).Error(), "workspaces"))
		case !slices.Contains(names, ws.Name):
			ch.Workspaces, names = append(ch.Workspaces, config.Workspace{Name: ws.Name, Dir: root}), append(names, ws.Name)
			if owner.err == nil {
				errs = append(errs, ws.err)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(ch.Groups)) {
		if name := ch.Groups[id].Workspace; name != "" && !slices.Contains(names, name) {
			message := fmt.Sprintf(`must be one of the channel's workspaces, %q; add further folders to "workspaces"`, names)
			errs = append(errs, entry.Problem(message, "groups", id, "workspace"))
		}
	}
	return errors.Join(errs...)
}

// exposure refuses settings that would hand a credential to the agent, or put it
// on a command line.
func (l *loader) exposure(ch config.Channel, entry settings.Entry) error {
	const message = "would show a bot, webhook or daemon secret to the agent or on a command line; take it out"
	switch {
	case l.containsSecret(ch.Instructions):
		return entry.Problem(message, "instructions")
	case slices.ContainsFunc(ch.Agent.Args, l.containsSecret):
		return entry.Problem(message, "agent", "args")
	case slices.ContainsFunc(ch.Command, l.containsSecret):
		return entry.Problem("its plugin's args " + message)
	}
	return nil
}
