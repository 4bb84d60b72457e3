package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/internal/confine"
)

// maxDiff bounds git's output for a diff with patches.
const maxDiff = 8 << 20

// Entry is a file in a tree. The zero Entry is a file that is not there.
type Entry struct {
	// Mode is git's, such as "100644".
	Mode, Object string
}

// Change is a file that differs between two trees.
type Change struct {
	Path           string
	Before, After  Entry
	Added, Removed int
	Binary         bool
	// NotSaved means that only its path is known. That of an inner repository ends in a slash.
	NotSaved bool
	Patch    string
	// HoldsKey means that Patch is of a file with a private key in it.
	HoldsKey bool
}

// Diff is a list of changes, by path.
type Diff struct {
	Changes []Change
	// Truncated means that patches were left out for their size.
	Truncated bool
}

// Compare lists how two trees differ within the runner's folder.
func (r Runner) Compare(ctx context.Context, before, after string) ([]Change, error) {
	out, err := r.diffTrees().Run(ctx, "diff-tree", "-r", "-z", "--relative="+r.prefix, "--raw", "--numstat", before, after)
	if err != nil {
		return nil, err
	}
	// For each file there are two records of the raw format, and further on one with its counts.
	records := Records(out)
	changes := make([]Change, len(records)/3)
	for i := range changes {
		raw, counts := strings.Fields(records[2*i][1:]), strings.SplitN(records[2*len(changes)+i], "\t", 3)
		if len(raw) != 5 || len(counts) != 3 {
			return nil, errors.New("git diff-tree: its output has an unknown format")
		}
		added, _ := strconv.Atoi(counts[0]) // Both are "-" for a binary file.
		removed, _ := strconv.Atoi(counts[1])
		changes[i] = Change{
			Path: records[2*i+1], Before: entry(raw[0], raw[2]), After: entry(raw[1], raw[3]),
			Added: added, Removed: removed, Binary: counts[0] == "-",
		}
	}
	return changes, nil
}

// Entries returns a tree's files within the runner's folder, by path.
func (r Runner) Entries(ctx context.Context, tree string) (map[string]Entry, error) {
	out, err := r.Run(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	entries := map[string]Entry{}
	for _, record := range Records(out) {
		about, path, _ := strings.Cut(record, "\t")
		path, inside := strings.CutPrefix(path, r.prefix)
		if fields := strings.Fields(about); inside && len(fields) == 3 {
			entries[path] = entry(fields[0], fields[2])
		}
	}
	return entries, err
}

// diffTrees counts a file of megabytes as binary, since comparing its lines is slow.
func (r Runner) diffTrees() Runner { return r.With("core.bigFileThreshold=2m", "core.quotePath=false") }

func entry(mode, object string) Entry {
	if mode == "000000" {
		return Entry{}
	}
	return Entry{Mode: mode, Object: object}
}

// Diff is Compare with patches.
func (r Runner) Diff(ctx context.Context, before, after string) (Diff, error) {
	changes, err := r.Compare(ctx, before, after)
	if err != nil {
		return Diff{}, err
	}
	out := &cappedWriter{room: maxDiff}
	if err := r.diffTrees().stream(ctx, nil, out, []string{"diff-tree", "-r", "--relative=" + r.prefix, "--patch", before, after}); err != nil {
		return Diff{}, err
	}
	patches := splitPatches(out.text.String())
	if out.room < 0 {
		patches = patches[:len(patches)-1]
	} else if len(patches) != len(changes) { // A protected file's lines must never show under another's name.
		return Diff{}, errors.New("git diff-tree: its patches do not match its files")
	}
	for i, patch := range patches {
		changes[i].Patch = patch
	}
	if err := r.markKeys(ctx, changes[:len(patches)]); err != nil {
		return Diff{}, err
	}
	return Diff{Changes: changes, Truncated: out.room < 0}, nil
}

// markKeys also searches the files as they were, since a patch to the middle of a key has none of its marks.
func (r Runner) markKeys(ctx context.Context, changes []Change) error {
	var blobs []string
	for _, change := range changes {
		if strings.HasPrefix(change.Before.Mode, "100") && !change.Binary {
			blobs = append(blobs, change.Before.Object)
		}
	}
	const perCall = 1000 // A command line has a limit.
	grep := []string{"grep", "-z", "--full-name", "--files-with-matches", "--fixed-strings", "-e", strings.Join(confine.PrivateKeyMarks(), "\n")}
	var keys []string
	for some := range slices.Chunk(blobs, perCall) {
		out, err := optional(r.Run(ctx, slices.Concat(grep, some, []string{"--"})...))
		if err != nil {
			return err
		}
		keys = append(keys, Records(out)...)
	}
	for i, change := range changes {
		changes[i].HoldsKey = confine.HoldsKey(change.Patch) || slices.Contains(keys, change.Before.Object)
	}
	return nil
}

// splitPatches cuts a patch into files. One that changes its type has its header twice.
func splitPatches(text string) (patches []string) {
	var header string
	var start, end int
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "diff --git ") && line != header {
			header, start, patches = line, end, append(patches, "")
		}
		if end += len(line); len(patches) > 0 {
			patches[len(patches)-1] = text[start:end]
		}
	}
	return patches
}

// cappedWriter drops what is beyond its room, which then turns negative.
type cappedWriter struct {
	text strings.Builder
	room int
}

func (w *cappedWriter) Write(p []byte) (int, error) {
	w.text.Write(p[:max(0, min(len(p), w.room))])
	w.room -= len(p)
	return len(p), nil
}

// Uncommitted compares a canonical folder with HEAD, new files included. It writes only
// to scratch, a folder that the agent cannot write, and shows no repository that lies beside that.
func Uncommitted(ctx context.Context, dir, scratch string) (Diff, error) {
	repository, err := Locate(ctx, dir)
	if err != nil {
		return Diff{}, err
	}
	if filepath.Dir(repository.Common) == filepath.Dir(scratch) { // The checkpoints of another folder.
		return Diff{}, ErrNoRepository
	}
	v, err := repository.view(ctx, scratch)
	if err != nil {
		return Diff{}, err
	}
	defer v.close()
	git, err := v.onCopy()
	if err := errors.Join(err, os.MkdirAll(v.path("objects/info"), 0o700),
		os.WriteFile(v.path("objects/info/alternates"), []byte(filepath.Join(v.Common, "objects")), 0o600)); err != nil {
		return Diff{}, err
	}
	git = git.withEnv("GIT_OBJECT_DIRECTORY=" + v.path("objects"))
	status, err := git.Status(ctx, Exclude(dir, scratch)...)
	if err != nil {
		return Diff{}, err
	}
	small, large := splitBySize(dir, status.Changed)
	if err := git.Stage(ctx, small, status.Deleted); err != nil {
		return Diff{}, err
	}
	before := v.head
	if before == "" {
		if before, err = git.Run(ctx, "mktree"); err != nil {
			return Diff{}, err
		}
	}
	after, err := git.Run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return Diff{}, err
	}
	inner, err := v.innerWork(ctx, status)
	if err != nil {
		return Diff{}, err
	}
	diff, err := git.Diff(ctx, before, after)
	for _, path := range slices.Concat(large, inner) {
		diff.Changes = append(diff.Changes, Change{Path: path, NotSaved: true})
	}
	return diff, err
}
