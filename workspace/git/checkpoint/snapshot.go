package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/workspace/git"
)

const (
	// maxNewBytes bounds what one snapshot copies.
	maxNewBytes = 2 << 30
	// manyFiles is where one pack is faster than loose objects, and where a new baseline is
	// cheaper than having status list what differs from the old one.
	manyFiles   = 200
	baselineRef = "refs/heads/baseline"
)

// snapshot is a folder's state. It does not change once it is taken.
type snapshot struct {
	// tree is in the private repository, and head in the user's.
	tree, head string
	// prefix is the folder's path in tree.
	prefix  string
	modes   modes
	ignored map[string]bool
	// unsaved has the files that are too large or unreadable.
	unsaved map[string]stamp
}

// stamp changes when its file does.
type stamp struct{ size, modified int64 }

// ignores reports whether a path, or a folder above it, is left out.
func (s *snapshot) ignores(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if s.ignored[name] {
			return true
		}
	}
	return s.ignored["."]
}

// scanner takes a folder's snapshots, each from the one before.
type scanner struct {
	user git.Repository
	// base runs in the private repository, and private adds the user's rules for ignoring.
	base, private git.Runner
	// foreign has the folders that are left out whatever the rules say: Chanfleet's home, and
	// the worktrees of tasks, which lose their .gitignore to `git clean -x`.
	foreign []string
	watcher *watcher

	last *snapshot
	// touched has the paths that may differ from last; "." stands for all.
	touched map[string]bool
	// oldRules means that what is tracked or ignored may have changed.
	oldRules bool
}

// The private repository's settings. Its attributes outrank the folder's own, so that
// git converts no file. Refs stay loose, since this package writes and deletes them.
const (
	config     = "[core]\ncompression = 1\nprotectNTFS = false\nlogAllRefUpdates = false\n[gc]\nauto = 0\npackRefs = false\n"
	attributes = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
)

func newScanner(ctx context.Context, dir, gitDir, home string) (*scanner, error) {
	user, err := git.Locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"objects", "refs/heads", refsDir, recordsDir, "info"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(gitDir, name), 0o700))
	}
	for name, content := range map[string]string{"HEAD": "ref: " + baselineRef + "\n", "config": config, "info/attributes": attributes} {
		err = errors.Join(err, os.WriteFile(filepath.Join(gitDir, name), []byte(content), 0o600))
	}
	for _, name := range []string{"index.lock", "HEAD.lock", baselineRef + ".lock", "info/exclude"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(gitDir, name)))
	}
	err = errors.Join(err,
		os.Symlink(filepath.Join(user.Common, "info/exclude"), filepath.Join(gitDir, "info/exclude")),
		os.Chtimes(gitDir, time.Time{}, time.Now()))
	if err != nil {
		return nil, err
	}
	return &scanner{
		user: user, base: git.Private(gitDir, user.Top, dir), watcher: newWatcher(dir, user.GitDir),
		foreign: []string{home, filepath.Dir(bridge.WorktreeDir(dir, "any"))},
		last:    &snapshot{prefix: git.Prefix(user.Top, dir), modes: modes{}}, touched: map[string]bool{".": true}, oldRules: true,
	}, nil
}

// isCurrent reports whether the last snapshot is known to hold still.
func (s *scanner) isCurrent(betweenTurns bool) bool {
	s.watcher.drain(s.touched, s.last.ignored)
	for name := range s.touched {
		if s.touched["."] || hasHardLinks(filepath.Join(s.user.Dir, name)) {
			s.touched["."] = true // An event has only the name that the file was opened by.
			break
		}
	}
	return len(s.touched) == 0 && (!betweenTurns || !s.oldRules)
}

func hasHardLinks(full string) bool {
	var info unix.Stat_t
	return unix.Lstat(full, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFREG && info.Nlink > 1
}

func (s *scanner) take(ctx context.Context, betweenTurns bool) (*snapshot, error) {
	fresh := s.last.tree == ""
	if !fresh && (!betweenTurns || !s.oldRules) {
		if err := s.scan(ctx, s.scope(), nil, nil); err != nil || !betweenTurns || !s.oldRules {
			return s.last, err
		}
	}
	added, dropped, err := s.followRules(ctx)
	if err == nil {
		err = s.scan(ctx, wholeFolder, added, dropped)
	}
	s.oldRules = err != nil
	return s.last, err
}

// followRules finds the ignored files that the private index lacks though the user tracks
// them, and those that it has though the user does not.
func (s *scanner) followRules(ctx context.Context) (added, dropped []string, err error) {
	settings, settingsErr := s.user.Settings(ctx, `^core\.(excludesfile|ignorecase)$`)
	s.private = s.base.With(settings...)
	tracked, trackedErr := s.user.TrackedIgnored(ctx)
	out, err := s.private.Run(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	saved := git.Records(out)
	return without(tracked, saved), without(saved, tracked), errors.Join(settingsErr, trackedErr, err)
}

// without returns the paths that are not among others. Git lists both in order.
func without(paths, others []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return found
	})
}

// scan replaces the last snapshot, after adding and dropping these ignored files.
func (s *scanner) scan(ctx context.Context, part scope, added, dropped []string) error {
	next := &snapshot{tree: s.last.tree, prefix: s.last.prefix, ignored: outside(part, s.last.ignored), unsaved: outside(part, s.last.unsaved)}
	if err := s.stage(ctx, next, added, dropped); err != nil {
		return err
	}
	var status git.Status
	var both errgroup.Group
	both.Go(func() (err error) {
		if next.head, err = s.user.Head(ctx); err != nil && ctx.Err() == nil {
			next.head, err = "", nil // A turn that breaks the repository is one to undo.
		}
		return err
	})
	both.Go(func() (err error) {
		if len(part) > 0 {
			status, err = s.status(ctx, part)
		}
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	for _, name := range status.Ignored {
		next.ignored[name] = true
	}
	for _, full := range s.foreign {
		if inner, inside := strings.CutPrefix(full, s.user.Dir+"/"); inside {
			next.ignored[inner] = true
		}
	}
	if err := s.stage(ctx, next, status.Changed, status.Deleted); err != nil {
		return err
	}
	if err := s.writeTree(ctx, next, len(status.Staged)+len(status.Changed)); err != nil {
		return err
	}
	changed := slices.Concat(status.Changed, status.Deleted)
	s.oldRules = s.oldRules || next.head != s.last.head ||
		slices.ContainsFunc(changed, func(name string) bool { return path.Base(name) == ".gitignore" })
	s.surveyModes(next, slices.Concat(changed, added))
	s.last = next
	return nil
}

// status looks into the repositories inside the folder too, such as submodules. Git does
// that once the index has any path in them, so each gets one that then counts as deleted.
func (s *scanner) status(ctx context.Context, part scope) (git.Status, error) {
	const emptyBlob, maxDepth = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", 8
	for depth := 0; ; depth++ {
		status, err := s.private.Status(ctx, append(part.pathspecs(), git.Exclude(s.user.Dir, s.foreign...)...)...)
		if err != nil || len(status.Nested) == 0 || depth == maxDepth {
			return status, err
		}
		for i, name := range status.Nested {
			status.Nested[i] = "100644 " + emptyBlob + "\t" + path.Join(s.last.prefix, name, ".chanfleet-placeholder")
		}
		if _, err := s.private.Feed(ctx, status.Nested, "update-index", "--add", "--replace", "-z", "--index-info"); err != nil {
			return status, err
		}
	}
}

// stage copies files into the private repository. If the index changes, next loses its tree.
func (s *scanner) stage(ctx context.Context, next *snapshot, changed, deleted []string) error {
	var files []string
	var total int64
	deleted = slices.Clone(deleted)
	for _, name := range changed {
		full := filepath.Join(s.user.Dir, name)
		switch info, err := os.Lstat(full); {
		case err != nil, info.Mode().Type()&^fs.ModeSymlink != 0:
			deleted = append(deleted, name)
		case info.Mode().IsRegular() && (info.Size() > git.MaxFileSize || unix.Access(full, unix.R_OK) != nil):
			next.unsaved[name] = stamp{info.Size(), info.ModTime().UnixNano()}
			if _, known := s.last.unsaved[name]; !known {
				deleted = append(deleted, name)
			}
		default:
			files, total = append(files, name), total+info.Size()
		}
	}
	if total > maxNewBytes {
		return git.ErrTooLarge
	}
	if len(files)+len(deleted) > 0 {
		next.tree = ""
	}
	runner := s.private
	if len(files) > manyFiles {
		runner = runner.With("core.bigFileThreshold=1") // Git streams "big" files into one pack.
	}
	return runner.Stage(ctx, files, deleted)
}

func (s *scanner) writeTree(ctx context.Context, next *snapshot, offBaseline int) (err error) {
	if next.tree == "" {
		next.tree, err = s.private.Run(ctx, "write-tree")
	}
	if err != nil || offBaseline <= manyFiles {
		return err
	}
	commit, err := s.private.Run(ctx, "commit-tree", "-m", "Baseline", next.tree)
	if err == nil {
		_, err = s.private.Run(ctx, "update-ref", baselineRef, commit)
	}
	return err
}

// surveyModes gives next its modes, and watches the folders that are new.
func (s *scanner) surveyModes(next *snapshot, changed []string) {
	for _, name := range changed {
		s.touched[name] = true
	}
	for name := range s.last.ignored {
		if !next.ignored[name] {
			s.touched[name] = true
		}
	}
	paths := slices.Sorted(maps.Keys(s.touched))
	if s.touched["."] || len(paths) > manyFiles {
		paths = []string{"."}
	}
	clear(s.touched)
	next.modes = s.last.modes.updated(s.user.Dir, paths, next.ignored, func(dir string) {
		if s.watcher.add(dir) {
			s.touched[unwatched] = true // Files may have come between the status and the watch.
		}
	})
}
