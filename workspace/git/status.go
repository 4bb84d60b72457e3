package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxFileSize bounds a file that is copied for a checkpoint or a diff.
const MaxFileSize = 32 << 20

// Status is how a folder differs from its index. Paths are relative to the folder.
type Status struct {
	// Changed has new files too.
	Changed, Deleted []string
	// Nested has the repositories inside that the index knows nothing of.
	Nested []string
	// Ignored has files, and folders that are ignored as a whole.
	Ignored []string
	// Staged has what differs between the index and HEAD.
	Staged   []string
	Unmerged bool
}

// Status looks at the runner's folder, or at what the pathspecs select of it.
func (r Runner) Status(ctx context.Context, pathspecs ...string) (Status, error) {
	if !slices.ContainsFunc(pathspecs, func(spec string) bool { return !strings.HasPrefix(spec, excludeMagic) }) {
		pathspecs = append([]string{"."}, pathspecs...)
	} else { // Noting the times of a few files is not worth writing the whole index.
		r = r.withEnv("GIT_OPTIONAL_LOCKS=0")
	}
	// To see whether a submodule is dirty, git would run with that submodule's settings.
	out, err := r.Run(ctx, append([]string{
		"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--",
	}, pathspecs...)...)
	if err != nil {
		return Status{}, err
	}
	var s Status
	for _, record := range Records(out) {
		code, entry := record[:2], record[3:]
		path, inside := strings.CutPrefix(entry, r.prefix)
		if path = strings.TrimSuffix(path, "/"); !inside || path == "" {
			path = "." // The folder is itself ignored.
		}
		if code[0] != ' ' && code[0] != '?' && code[0] != '!' {
			s.Staged = append(s.Staged, path)
		}
		s.Unmerged = s.Unmerged || strings.Contains(code, "U") || code == "AA" || code == "DD"
		switch {
		case code == "!!":
			s.Ignored = append(s.Ignored, path)
		case strings.HasSuffix(entry, "/"):
			s.Nested = append(s.Nested, path)
		case code[1] == 'D' && code[0] != 'U':
			s.Deleted = append(s.Deleted, path)
		case code[1] != ' ':
			s.Changed = append(s.Changed, path)
		}
	}
	return s, nil
}

// Stage brings paths up to date in the index. It stands in for `git add`, which looks into submodules.
func (r Runner) Stage(ctx context.Context, changed, deleted []string) (err error) {
	if len(deleted) > 0 {
		_, err = r.Feed(ctx, deleted, "update-index", "--force-remove", "-z", "--stdin")
	}
	if len(changed) > 0 && err == nil {
		_, err = r.Feed(ctx, changed, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	return err
}

// splitBySize sets apart the files of a folder that are over MaxFileSize.
func splitBySize(dir string, paths []string) (small, large []string) {
	for _, path := range paths {
		if info, err := os.Lstat(filepath.Join(dir, path)); err == nil && info.Size() > MaxFileSize {
			large = append(large, path)
		} else {
			small = append(small, path)
		}
	}
	return small, large
}

// paths lists all that HEAD does not have as it is.
func (s Status) paths() []string {
	return slices.Concat(s.Changed, s.Deleted, s.Nested, s.Ignored, s.Staged)
}

const excludeMagic = ":(exclude,literal)"

// Exclude returns the pathspecs that leave these paths out of a folder, for those that are inside.
func Exclude(dir string, paths ...string) (specs []string) {
	for _, path := range paths {
		if inner, inside := strings.CutPrefix(path, dir+"/"); inside {
			specs = append(specs, excludeMagic+inner)
		}
	}
	return specs
}
