package checkpoint

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chanfleet/chanfleet/test/gittest"
)

// tree has the mode and the content of all that is in a folder.
type tree map[string]string

func readTree(t rapid.TB, dir string) tree {
	found := tree{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		found[path[len(dir)+1:]] = fmt.Sprintf("%v %q%s", info.Mode(), content, target)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// Few names, so that files, links and folders often take each other's places.
var (
	names = rapid.SampledFrom([]string{"a", "b", "c d", "-é\n*"})
	paths = rapid.Map(rapid.SliceOfN(names, 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
	// Some have the same size, which leaves git only their times to go by.
	contents = rapid.SampledFrom([]string{"", "one\n", "two\n", "x\r\ny\r\n", "\x00\xff", "$Id$"})
)

// edit makes random changes, as a shell command might. Those that cannot be made do nothing.
func edit(t *rapid.T, dir, label string, most int) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	for range rapid.IntRange(0, most).Draw(t, label) {
		path := paths.Draw(t, "path")
		info, err := root.Stat(path)
		isDir := err == nil && info.IsDir()
		switch rapid.SampledFrom([]string{"write", "write", "write", "remove", "mkdir", "link", "chmod", "rename"}).Draw(t, "action") {
		case "write":
			_ = root.MkdirAll(filepath.Dir(path), 0o755)
			_ = root.WriteFile(path, []byte(contents.Draw(t, "content")), 0o644)
		case "remove":
			_ = root.RemoveAll(path)
		case "mkdir":
			_ = root.Remove(path)
			_ = root.MkdirAll(path, 0o755)
		case "link":
			_ = root.RemoveAll(path)
			_ = root.Symlink(names.Draw(t, "target"), path)
		case "chmod":
			modes := []fs.FileMode{0o700, 0o755, 0o775, 0o600, 0o644, 0o444}
			if isDir {
				modes = modes[:3]
			}
			_ = root.Chmod(path, rapid.SampledFrom(modes).Draw(t, "mode"))
		case "rename":
			_ = root.Rename(path, paths.Draw(t, "to"))
		}
	}
}

// TestUndoRestoresAnyTreeAndLosesNoLaterEdit goes on in one folder, so later cases begin
// with the leftovers of earlier ones, in the files and in the watcher.
func TestUndoRestoresAnyTreeAndLosesNoLaterEdit(t *testing.T) {
	for _, watched := range []bool{true, false} {
		t.Run(fmt.Sprint("watched=", watched), func(t *testing.T) {
			t.Parallel()
			top := gittest.Repository(t, "mkdir work; echo '* text=auto eol=lf ident' >.gitattributes; git config core.fileMode false")
			s, dir := newStore(t), filepath.Join(top, "work")
			if s.Warm(dir); !watched {
				s.folder(dir).scanner.watcher.close()
			}
			rapid.Check(t, func(t *rapid.T) { checkUndo(t, s, dir) })
		})
	}
}

func checkUndo(t *rapid.T, s *Store, dir string) {
	edit(t, dir, "edits before", 4)
	before := readTree(t, dir)
	turn := s.Begin(dir)
	turn.UsedTool()
	edit(t, dir, "edits of the turn", 8)
	after := readTree(t, dir)
	c, err := turn.End()
	if err != nil {
		t.Fatal(err)
	}
	if c == nil {
		if !maps.Equal(before.files(), after.files()) {
			t.Fatalf("no checkpoint between\n%q and\n%q", before, after)
		}
		return
	}
	restore := func(redo bool) (tree, Restored) {
		result, err := s.Restore(t.Context(), dir, c.ID, redo)
		if err != nil || len(result.Failed) > 0 {
			t.Fatalf("restore: %v, %q", err, result.Failed)
		}
		return readTree(t, dir), result
	}
	for i, want := range []tree{before, before, after} {
		if got, result := restore(i == 2); !maps.Equal(got, want) || len(result.Edited) > 0 {
			t.Fatalf("restore %d gave\n%q, want\n%q; left: %q", i, got, want, result.Edited)
		}
	}

	edit(t, dir, "later edits", 4)
	later := readTree(t, dir)
	undone, result := restore(false)
	for path, edited := range later.files() {
		if edited != after[path] && undone[path] != edited {
			t.Fatalf("the later edit of %q was lost: it was %s, and is %s", path, edited, undone[path])
		}
	}
	for _, files := range []tree{before.files(), after.files()} {
		for path := range files {
			if before[path] != after[path] && undone.files()[path] != before.files()[path] && !slices.Contains(result.Edited, path) {
				t.Fatalf("%q was neither restored nor named: it was %s, and is %s", path, before[path], undone[path])
			}
		}
	}
}

func (t tree) files() tree {
	files := maps.Clone(t)
	maps.DeleteFunc(files, func(_, state string) bool { return state[0] == 'd' })
	return files
}
