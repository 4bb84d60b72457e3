package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/chanfleet/chanfleet/workspace/settings"
)

// AnyRevision makes an edit whatever the file holds by now.
const AnyRevision = ""

// Editor changes one of Chanfleet's settings files. Edits are atomic, locked
// against other processes, and keep comments and variable references. It sees the
// content in force: an edit that waits for a reload stays in the file, and goes on waiting.
//
// It fails with ErrConflict, ErrMismatch, ErrUntrusted, ErrSettings (the file is
// broken), or one of package settings' kinds, and has then changed nothing.
type Editor struct {
	registry *Registry
	root     string // "" for the user-level file
}

// Editor returns the editor of .chanfleet/settings.json in the workspace with that root.
func (r *Registry) Editor(root string) Editor { return Editor{r, root} }

// UserEditor returns the editor of the user-level settings.
func (r *Registry) UserEditor() Editor { return Editor{registry: r} }

// EditorOf returns the editor of the file that a channel's entry is in. Qwen Code's
// files are never written: for them it fails with settings.ErrNotFound.
func (r *Registry) EditorOf(ch Channel) (Editor, error) {
	switch ch.File {
	case r.home.Settings():
		return r.UserEditor(), nil
	case filesOf(ch.Owner.Root)[ownFile]:
		return r.Editor(ch.Owner.Root), nil
	}
	return Editor{}, refuse(settings.ErrNotFound, "the channel %q is in Qwen Code's %s, which Chanfleet never writes; edit it there", ch.Name, ch.File)
}

// target is the edited file as one load found it.
type target struct {
	snapshot *Snapshot
	scope    settings.Scope // up to and including file
	file     *settings.File
}

func (e Editor) open(d drafts) (target, error) {
	snapshot := e.registry.load(d)
	ws := snapshot.workspaces[0]
	if e.root != "" {
		w, err := snapshot.Find(e.root)
		if err != nil {
			return target{}, err
		}
		ws = snapshot.workspaceAt(w.Root)
	}
	scope := ws.scope
	i := slices.IndexFunc(scope.Files, func(f *settings.File) bool { return f.Origin == settings.Workspace })
	if e.root == "" || i < 0 { // In the user's home folder, the workspace's file is the user's.
		i = slices.IndexFunc(scope.Files, func(f *settings.File) bool { return f.Origin == settings.User })
	}
	scope.Files = scope.Files[:i+1]
	return target{snapshot, scope, scope.Files[i]}, invalid(scope.Files[i].Err)
}

// View returns the file's channels, with their secrets left out.
func (e Editor) View() (settings.View, error) {
	t, err := e.open(nil)
	if err != nil {
		return settings.View{}, err
	}
	return settings.View{Revision: t.file.Revision(), Channels: t.scope.Instances(t.file, t.starts)}, nil
}

// Put creates or replaces a channel, if the result is valid.
func (e Editor) Put(revision, name string, change settings.Change) (settings.View, error) {
	return e.edit(revision, func(t target) (settings.Edit, error) {
		edit, err := t.scope.Put(t.file, name, change)
		if err != nil {
			return edit, err
		}
		if change.Startup != nil {
			edit = t.withStartup(edit, name, *change.Startup)
		}
		return edit, e.try(t, edit, name)
	})
}

// Delete removes a channel, and its name from the file's serve.channels.
func (e Editor) Delete(revision, name string) (settings.View, error) {
	return e.edit(revision, func(t target) (settings.Edit, error) { return t.file.Delete(name) })
}

// SetStartup adds a channel to serve.channels, or takes it out.
func (e Editor) SetStartup(revision, name string, on bool) (settings.View, error) {
	return e.edit(revision, func(t target) (settings.Edit, error) {
		return t.withStartup(settings.Edit{}, name, on), t.file.Need(name)
	})
}

// AddOperator makes a sender an operator of a channel.
func (e Editor) AddOperator(name, senderID string) error {
	_, err := e.edit(AnyRevision, func(t target) (settings.Edit, error) { return t.file.AddOperator(name, senderID) })
	return err
}

// Trust adds a folder, which need not be registered, to the user's trustedFolders,
// and returns its root.
func (r *Registry) Trust(folder string) (string, error) {
	root, err := Canonical(folder)
	if err != nil {
		return "", err
	}
	_, err = r.UserEditor().edit(AnyRevision, func(t target) (settings.Edit, error) { return t.file.Trust(root) })
	return root, err
}

// try loads the settings as they would be after the edit, and checks the channel.
func (e Editor) try(t target, edit settings.Edit, name string) error {
	draft, err := edit.Apply(t.file.Source)
	if err != nil {
		return refusal{settings.ErrConfig, err}
	}
	secrets, err := settings.StoreSecrets(settings.Read(e.registry.home.Secrets()), edit.Secrets)
	if err != nil {
		return err
	}
	if t, err = e.open(drafts{draft.Path: draft, secrets.Path: secrets}); err != nil {
		return err
	}
	for _, ch := range t.snapshot.channels {
		if ch.Name == name && ch.File == draft.Path {
			return unlessLogin(ch.Err, ch.NeedsLogin)
		}
	}
	entries := t.scope.Entries()
	entry := entries[slices.IndexFunc(entries, func(entry settings.Entry) bool { return entry.Name == name })]
	if t.file.Origin == settings.Workspace {
		return refusal{settings.ErrConfig, entry.Problem("must be this workspace's root; leave it out", "cwd")}
	}
	checked := t.scope.Channel(entry) // It is for a workspace that is not registered here.
	return unlessLogin(checked.Err, checked.NeedsLogin)
}

func unlessLogin(err error, needsLogin bool) error {
	if err == nil || needsLogin {
		return nil
	}
	return refuse(settings.ErrConfig, "%s", err) // Not an ErrSettings: the file is in order.
}

func (e Editor) edit(revision string, plan func(target) (settings.Edit, error)) (settings.View, error) {
	dir := e.registry.home.Dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return settings.View{}, err
	}
	lock := flock.New(filepath.Join(dir, "settings.lock"))
	if err := lock.Lock(); err != nil {
		return settings.View{}, fmt.Errorf("lock the settings: %w", err)
	}
	defer lock.Close()
	t, err := e.open(nil)
	if err != nil {
		return settings.View{}, err
	}
	if revision != AnyRevision && revision != t.file.Revision() {
		return settings.View{}, refuse(ErrConflict, "%s has changed since it was read; read it again and repeat the edit", t.file.Path)
	}
	edit, err := plan(t)
	if err == nil {
		err = e.commit(t, edit)
	}
	if err != nil {
		return settings.View{}, err
	}
	return e.View()
}

// commit writes in an order that leaves no reference without its secret.
func (e Editor) commit(t target, edit settings.Edit) error {
	if err := t.ownsFile(); err != nil {
		return err
	}
	disk := settings.Read(t.file.Path)
	edited, err := edit.Apply(disk)
	if err != nil || edited.Same(disk) && disk.Same(t.file.Source) {
		return invalid(err)
	}
	old := settings.Read(e.registry.home.Secrets())
	secrets := old
	if len(edit.Secrets) > 0 {
		if secrets, err = settings.StoreSecrets(old, edit.Secrets); err != nil {
			return err
		}
		if err := secrets.Write(); err != nil {
			return err
		}
	}
	if err := e.write(t, edit, edited); err != nil {
		return err
	}
	remaining := []settings.Source{edited}
	for _, ws := range t.snapshot.workspaces {
		for _, file := range ws.scope.Files {
			if file.Path != edited.Path {
				remaining = append(remaining, file.Source)
			}
		}
	}
	if pruned := settings.DropSecrets(secrets, t.file.Source, remaining); !pruned.Same(secrets) {
		_ = pruned.Write() // The edit has succeeded; an unused secret does no harm.
	}
	return nil
}

func (e Editor) write(t target, edit settings.Edit, edited settings.Source) error {
	if t.file.Origin != settings.Workspace {
		return edited.Write()
	}
	root := filepath.Dir(filepath.Dir(t.file.Path))
	return e.registry.guards[root].Amend(ownFile, func(inForce settings.Source) (settings.Source, error) {
		accepted, err := edit.Apply(inForce)
		if err != nil {
			return accepted, err
		}
		return accepted, edited.Write()
	})
}

// ownsFile refuses a file that is only a link to one of Qwen Code's.
func (t target) ownsFile() error {
	own, err := os.Stat(t.file.Path)
	if err != nil {
		return nil // A file that does not exist is nobody's.
	}
	for _, file := range t.scope.Files {
		if other, err := os.Stat(file.Path); err == nil && file.Origin == settings.Qwen && os.SameFile(own, other) {
			return refuse(ErrSettings, "%s is a link to Qwen Code's %s, which Chanfleet never writes; remove the link", t.file.Path, file.Path)
		}
	}
	return nil
}

// Earlier is a settings file as it once was, with the secrets that it referred to.
type Earlier struct {
	file    *settings.File
	secrets settings.Source
}

// Remember returns the file as it is now, for Revert.
func (e Editor) Remember() (Earlier, error) {
	t, err := e.open(nil)
	return Earlier{file: t.file, secrets: settings.Read(e.registry.home.Secrets())}, err
}

// Revert takes back the edit that gave the file that revision.
func (e Editor) Revert(revision string, earlier Earlier) error {
	_, err := e.edit(revision, func(t target) (settings.Edit, error) {
		return t.file.Revert(earlier.file, earlier.secrets, settings.Read(e.registry.home.Secrets())), nil
	})
	return err
}
