package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestATurnInOneWorkspaceHoldsEditsOfAllFilesThatItCouldMake(t *testing.T) {
	m := newMachine(t, "a", "b")
	r := m.start()
	done := r.Work()
	r.Work()()
	m.write("b/.qwen/settings.json", `{"channels": {"one": {"type": "web"}}}`)
	m.write("b/.env", "X=1")
	qwen := m.options.Home.Qwen
	if err := errors.Join(os.MkdirAll(qwen, 0o700),
		os.WriteFile(filepath.Join(qwen, "settings.json"), []byte(`{"channels": {"two": {"type": "web"}}}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	done()
	if s := r.Load(); len(s.Names()) != 0 || len(s.Waiting()) != 3 {
		t.Errorf("%q are in force, and %q wait", s.Names(), s.Waiting())
	}
	if s := must(r.Reload()); len(s.Names()) != 2 || len(s.Waiting()) != 0 {
		t.Errorf("after a reload %q are in force, and %q wait", s.Names(), s.Waiting())
	}
	r.Close()
}
