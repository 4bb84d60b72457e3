package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
)

const reinstall = "install both from one version, with `make install` or `go install github.com/chanfleet/chanfleet/cmd/...@latest`"

// Locate returns where the worker's program belongs: beside the running one, with
// links followed. PATH is not searched, since it may hold another installation.
func Locate() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("find this program's folder: %w", err)
	}
	return filepath.Join(filepath.Dir(self), "channel-worker"), nil
}
