package confine_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/internal/home"
)

func TestResolve(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(top, "repo")
	h := home.Home{Dir: filepath.Join(root, "state"), Qwen: filepath.Join(top, "qwen")}
	err = errors.Join(
		os.MkdirAll(h.Dir, 0o700),
		os.MkdirAll(filepath.Join(top, "other", "deep"), 0o700),
		os.WriteFile(filepath.Join(root, "vars.txt"), nil, 0o600),
		os.Symlink("vars.txt", filepath.Join(root, ".env")),
		os.Symlink("../other/deep", filepath.Join(root, "out")),
		os.Symlink("../other/missing", filepath.Join(root, "dangling")),
	)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]error{
		"main.go":                  nil,
		"new/folder/file.txt":      nil,
		root + "/main.go":          nil,
		"../other/file":            confine.ErrOutside,
		"out/file":                 confine.ErrOutside,
		"out/../file":              confine.ErrOutside,
		"new/../../other/file":     confine.ErrOutside,
		"dangling":                 confine.ErrOutside,
		".env":                     confine.ErrProtected,
		"vars.txt":                 confine.ErrProtected,
		"api/.ENV.local":           confine.ErrProtected,
		".git/hooks/pre-commit":    confine.ErrProtected,
		".chanfleet/settings.json": confine.ErrProtected,
		"state/token":              confine.ErrProtected,
	} {
		if _, err := confine.Resolve(h, root, path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}
