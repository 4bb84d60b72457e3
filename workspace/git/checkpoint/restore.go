package checkpoint

import (
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/chanfleet/chanfleet/workspace/git"
)

// Restored says what became of each file of a checkpoint.
type Restored struct {
	*Checkpoint
	// Done has the files that are now as asked, Edited those left for a later edit, and
	// Failed those that were not saved or could not be written.
	Done, Edited, Failed []string
}

// errEdited means that a path is neither as the turn found it nor as it left it.
var errEdited = errors.New("it has been edited since")

// Restore takes a checkpoint's changes to a canonical folder back or, with redo, makes them
// again. It only replaces what the checkpoint can bring back. Call it within Exclusively.
func (s *Store) Restore(ctx context.Context, dir, id string, redo bool) (Restored, error) {
	f := s.folder(dir)
	c, err := f.load(id)
	if err != nil {
		return Restored{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Restored{}, err
	}
	defer root.Close()
	blobs, err := openBlobs(context.WithoutCancel(ctx), git.Trees(f.gitDir, "")) // Half an undo helps nobody.
	if err != nil {
		return Restored{}, err
	}
	defer blobs.close()

	steps := make([]step, len(c.Items))
	for i, item := range c.Items {
		steps[i] = step{root: root, blobs: blobs, path: item.Change.Path, from: item.To, to: item.From}
		if redo {
			steps[i].from, steps[i].to = item.From, item.To
		}
		if item.Change.NotSaved {
			steps[i].err = errors.New("it was not saved")
		}
	}
	run(steps)
	result := Restored{Checkpoint: c}
	for i, step := range steps {
		switch {
		case !c.Items[i].isFile():
		case step.err == nil:
			result.Done = append(result.Done, step.path)
		case errors.Is(step.err, errEdited):
			result.Edited = append(result.Edited, step.path)
		default:
			s.log.Warn("a file was not restored", "folder", dir, "path", step.path, "error", step.err)
			result.Failed = append(result.Failed, step.path)
		}
	}
	return result, nil
}

// run empties folders before it removes them, and makes them before it fills them.
func run(steps []step) {
	for i, phase := range []func(*step) error{(*step).check, unlocked((*step).remove), unlocked((*step).create), (*step).setMode} {
		order := slices.All(steps)
		if i%2 == 1 {
			order = slices.Backward(steps)
		}
		for j := range order {
			if s := &steps[j]; s.err == nil && !s.done {
				s.err = phase(s)
			}
		}
	}
}

// unlocked makes a read-only folder writable for as long as a phase works on a path in it.
func unlocked(phase func(*step) error) func(*step) error {
	return func(s *step) error {
		dir := path.Dir(s.path)
		info, err := s.root.Lstat(dir)
		if err != nil || !info.IsDir() || info.Mode()&0o200 != 0 || s.root.Chmod(dir, info.Mode()|0o200) != nil {
			return phase(s)
		}
		return errors.Join(phase(s), s.root.Chmod(dir, info.Mode()))
	}
}

// step takes one path from one version to another. The root keeps it inside the folder.
type step struct {
	root     *os.Root
	blobs    *blobReader
	path     string
	from, to Version
	done     bool
	err      error
}

func (s *step) check() error {
	present, err := s.inspect()
	if err != nil {
		return err
	}
	if s.done = present == s.to; !s.done && present != s.from {
		return errEdited
	}
	if s.to.Blob != "" && !s.done { // Before anything is removed for it.
		return s.blobs.check(s.to.Blob)
	}
	return nil
}

// inspect returns what is at the path now. It follows no link.
func (s *step) inspect() (Version, error) {
	if !s.hasFolders() {
		return Version{}, nil
	}
	info, err := s.root.Lstat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return Version{}, nil
	} else if err != nil {
		return Version{}, err
	}
	present := Version{Exists: true, Mode: info.Mode() & keptBits}
	switch {
	case present.Mode.Type() == fs.ModeSymlink:
		target, err := s.root.Readlink(s.path)
		if err != nil {
			return present, err
		}
		present.Mode = fs.ModeSymlink
		present.Blob, err = blobID(strings.NewReader(target), int64(len(target)))
		return present, err
	case !present.Mode.IsRegular(), s.from.Blob == "" && s.to.Blob == "", info.Size() > git.MaxFileSize:
		return present, nil
	}
	file, err := s.root.OpenFile(s.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return present, err
	}
	defer file.Close()
	present.Blob, err = blobID(file, info.Size())
	return present, err
}

// blobID is git's name for a content.
func blobID(content io.Reader, size int64) (string, error) {
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", size)
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// hasFolders reports whether no file or link stands where the path needs a folder.
func (s *step) hasFolders() bool {
	for dir := path.Dir(s.path); dir != "."; dir = path.Dir(dir) {
		if info, err := s.root.Lstat(dir); err == nil && !info.IsDir() {
			return false
		}
	}
	return true
}

func (s *step) remove() error {
	if !s.from.Exists || s.to.Exists && s.from.Mode.IsDir() == s.to.Mode.IsDir() {
		return nil
	}
	err := s.root.Remove(s.path)
	if !errors.Is(err, syscall.ENOTEMPTY) {
		return err
	}
	if s.to.Exists {
		return errEdited
	}
	return nil // The folder stays for what has been put into it since.
}

func (s *step) create() error {
	switch {
	case !s.to.Exists:
		return nil
	case !s.hasFolders():
		return errEdited
	case s.to.Mode.IsDir():
		return s.root.MkdirAll(s.path, 0o700)
	case s.keepsContent():
		return nil
	}
	content, err := s.blobs.read(s.to.Blob)
	if err := errors.Join(err, s.root.MkdirAll(path.Dir(s.path), 0o755)); err != nil {
		return err
	}
	// A rename leaves no half file, and does not write through a hard link.
	temporary := path.Join(path.Dir(s.path), ".chanfleet-"+rand.Text())
	if s.to.Mode == fs.ModeSymlink {
		err = s.root.Symlink(string(content), temporary)
	} else {
		err = errors.Join(s.root.WriteFile(temporary, content, 0o600), s.root.Chmod(temporary, s.to.Mode))
	}
	if err == nil {
		err = s.root.Rename(temporary, s.path)
	}
	if err != nil {
		_ = s.root.Remove(temporary) // It may not have been made.
	}
	return err
}

// keepsContent is true of a file that only changes its mode.
func (s *step) keepsContent() bool {
	return s.from.Blob == s.to.Blob && s.from.Mode.Type() == s.to.Mode.Type()
}

// setMode comes last, since a folder may lose the right to be written.
func (s *step) setMode() error {
	if !s.to.Exists || !s.to.Mode.IsDir() && !s.keepsContent() {
		return nil
	}
	return s.root.Chmod(s.path, s.to.Mode)
}
