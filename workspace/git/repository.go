package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Top returns the root of the work tree that a canonical folder is in. It starts no process.
func Top(dir string) (top string, found bool) {
	for top = dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, true
		}
		if top == filepath.Dir(top) {
			return "", false
		}
	}
}

// Repository is the user's repository, as seen from a folder in it.
type Repository struct {
	Dir, Top string
	// GitDir has the work tree's HEAD and index, and Common what all worktrees share.
	GitDir, Common string
	objectFormat   string
}

// Locate finds the repository of a canonical folder.
func Locate(ctx context.Context, dir string) (Repository, error) {
	top, found := Top(dir)
	if !found {
		return Repository{}, ErrNoRepository
	}
	out, err := Runner{dir: dir}.Run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
	if err != nil && !strings.Contains(err.Error(), "not a git repository") {
		return Repository{}, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 || lines[0] != top { // core.worktree can point anywhere.
		return Repository{}, ErrNoRepository
	}
	return Repository{Dir: dir, Top: top, GitDir: lines[1], Common: lines[2], objectFormat: lines[3]}, nil
}

// isOwn reports whether the git folder is the work tree's own, or names it as one of its
// worktrees. A ".git" that the agent has written can lead to any repository of the user's.
func (r Repository) isOwn() bool {
	own := filepath.Join(r.Top, ".git")
	backlink, _ := os.ReadFile(filepath.Join(r.GitDir, "gitdir")) // Only a worktree has one.
	return r.Common == own || filepath.Dir(filepath.Dir(r.GitDir)) == r.Common && strings.TrimSpace(string(backlink)) == own
}

// refs runs commands that open no file of the work tree.
func (r Repository) refs() Runner { return Runner{dir: r.Dir} }

// Head returns the commit that is checked out, or "" before the first.
func (r Repository) Head(ctx context.Context) (string, error) {
	return optional(r.refs().Run(ctx, "rev-parse", "--quiet", "--verify", "HEAD"))
}

func optional(out string, err error) (string, error) {
	if saidNo(err) {
		return "", nil
	}
	return out, err
}

// TrackedIgnored lists the folder's files that are tracked though a rule ignores them.
func (r Repository) TrackedIgnored(ctx context.Context) ([]string, error) {
	out, err := r.refs().Run(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	return Records(out), err
}

// Settings returns the user's settings whose lower-case keys match a pattern, as Runner.With takes them.
func (r Repository) Settings(ctx context.Context, pattern string) ([]string, error) {
	out, err := optional(r.refs().Run(ctx, "config", "-z", "--get-regexp", pattern))
	settings := Records(out)
	for i, setting := range settings {
		settings[i] = strings.Replace(setting, "\n", "=", 1)
	}
	return settings, err
}

// checkHooks refuses to move refs if settings name a hook for that. Newer versions
// of git run such hooks whatever core.hooksPath says.
func (r Repository) checkHooks(ctx context.Context) error {
	events, err := r.Settings(ctx, `^hook\..*\.event$`)
	if strings.Contains(strings.Join(events, "\n"), "=reference-transaction") {
		return ErrNeedsProgram
	}
	return err
}

// harmlessSettings matches those that a view takes over. None can name a program.
const harmlessSettings = `^(user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|` +
	`excludesfile|sharedrepository|sparsecheckout|sparsecheckoutcone))$`

// view is a temporary git folder over a repository's objects, index and files, with
// a detached HEAD. It has none of the repository's hooks, filters and drivers.
type view struct {
	Runner
	Repository
	head, gitDir string
}

// view makes one in the folder scratch. The caller closes it.
func (r Repository) view(ctx context.Context, scratch string) (*view, error) {
	head, headErr := r.Head(ctx)
	settings, err := r.Settings(ctx, harmlessSettings)
	if err := errors.Join(headErr, err, os.MkdirAll(scratch, 0o700)); err != nil {
		return nil, err
	}
	gitDir, err := os.MkdirTemp(scratch, "view")
	if err != nil {
		return nil, err
	}
	v := &view{Repository: r, head: head, gitDir: gitDir, Runner: Private(gitDir, r.Top, r.Dir).With(settings...).withEnv(
		"GIT_OBJECT_DIRECTORY="+filepath.Join(r.Common, "objects"), "GIT_INDEX_FILE="+filepath.Join(r.GitDir, "index"))}
	if err := v.populate(); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (v *view) populate() error {
	head := v.head
	if head == "" {
		head = "ref: refs/heads/unborn"
	}
	config := "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = " + v.objectFormat + "\n"
	err := errors.Join(
		os.Mkdir(v.path("refs"), 0o700), os.Mkdir(v.path("info"), 0o700),
		os.WriteFile(v.path("HEAD"), []byte(head+"\n"), 0o600), os.WriteFile(v.path("config"), []byte(config), 0o600),
		os.Symlink(filepath.Join(v.GitDir, "info/sparse-checkout"), v.path("info/sparse-checkout")),
	)
	for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
		err = errors.Join(err, os.Symlink(filepath.Join(v.Common, name), v.path(name)))
	}
	entries, listErr := os.ReadDir(v.GitDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "sharedindex.") { // The rest of a split index.
			err = errors.Join(err, os.Symlink(filepath.Join(v.GitDir, entry.Name()), v.path(entry.Name())))
		}
	}
	return errors.Join(err, listErr)
}

func (v *view) path(name string) string { return filepath.Join(v.gitDir, name) }

func (v *view) close() { _ = os.RemoveAll(v.gitDir) } // What stays behind expires with the checkpoints.

// onCopy returns a runner that changes a copy of the index, and not the user's.
func (v *view) onCopy() (Runner, error) {
	original, copied := filepath.Join(v.GitDir, "index"), v.path("index")
	runner := v.withEnv("GIT_INDEX_FILE=" + copied)
	info, err := os.Lstat(original)
	if errors.Is(err, fs.ErrNotExist) {
		return runner, nil
	} else if err != nil || !info.Mode().IsRegular() {
		return runner, errors.Join(err, errors.New("the repository's index is not a file"))
	}
	content, err := os.ReadFile(original)
	// Git trusts only the entries that are older than their index.
	return runner, errors.Join(err, os.WriteFile(copied, content, 0o600), os.Chtimes(copied, info.ModTime(), info.ModTime()))
}
