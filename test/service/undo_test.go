package service_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestATurnIsUndoneAfterARestoreAndAMove(t *testing.T) {
	f := rig.New(t)
	_, p := liveIn(f)
	p.Ask("@@write(made.txt=after) @@say(spoiled)", "spoiled")
	old, moved, archive := f.Workspaces[0], f.AddWorkspace("new"), filepath.Join(t.TempDir(), "backup.tar.gz")
	f.Stop()
	begin(f, "backup", archive).ends(0)
	f.Must(os.RemoveAll(f.Home.Dir))
	f.Must(os.Remove(moved))
	f.Must(os.Rename(old, moved))
	f.Workspaces = []string{moved}
	begin(f, "restore", archive).ends(0)
	begin(f, "move", old, moved).ends(0)
	f.Boot()

	p.Ask("/diff", "+after")
	p.Ask("/undo", "Undone")
	p.Ask("/session merge kept", "Merged")
	if made := filepath.Join(moved, "made.txt"); contents(f, made)[made] != "before" {
		t.Errorf("the workspace has %q", contents(f, made))
	}
}
