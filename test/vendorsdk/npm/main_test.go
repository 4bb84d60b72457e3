//go:build vendorsdk

package npm_test

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

//go:embed testdata/package.json
var manifest []byte

// install returns a node_modules folder, which is kept in the user's cache.
var install = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "chanfleet", fmt.Sprintf("vendorsdk-%.4x", sha256.Sum256(manifest)))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644); err != nil {
		return "", err
	}
	// The peer dependency is the plugins' whole host, which they do without here.
	npm := exec.Command("npm", "install", "--prefix", dir, "--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--no-fund")
	if printed, err := npm.CombinedOutput(); err != nil {
		return "", fmt.Errorf("npm install: %w\n%s", err, printed)
	}
	return filepath.Join(dir, "node_modules"), nil
})

func packages(t *testing.T) string {
	t.Helper()
	dir, err := install()
	must(t, err)
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
