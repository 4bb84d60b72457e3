package relocate_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/cli/relocate"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/workspace/git"
)

func TestMoveOfAWorkspaceThatIsALinkedWorktree(t *testing.T) {
	for _, how := range []string{"mv", "git worktree move", "cp -R"} {
		t.Run(how, func(t *testing.T) {
			repository, folder := gittest.Repository(t, ""), gittest.Folder(t)
			h, from, to := home.Home{Dir: gittest.Folder(t), Qwen: gittest.Folder(t)}, filepath.Join(folder, "old"), filepath.Join(folder, "new")
			gittest.Shell(t, repository, "git worktree add -q "+from)
			tree := git.Tree{Root: from, Name: "fix", Scratch: t.TempDir()}
			if err := errors.Join(h.NoteRoot(from), tree.Create(t.Context())); err != nil {
				t.Fatal(err)
			}
			gittest.Shell(t, repository, how+" "+from+" "+to)
			if _, err := relocate.Move(h, from, to); err != nil {
				t.Fatal(err)
			}
			if how != "cp -R" { // After a copy, the repository's worktrees are still the originals.
				tree.Root = to
			}
			if list := gittest.Shell(t, repository, "git worktree list"); strings.Count(list, tree.Root) != 2 {
				t.Errorf("the repository has the worktrees\n%s", list)
			}
			if _, err := tree.Merge(t.Context()); errors.Join(err, tree.Remove(t.Context())) != nil {
				t.Errorf("the task cannot be merged and closed: %v", err)
			}
		})
	}
}
