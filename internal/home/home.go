// Package home lays out Chanfleet's private folder.
package home

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
)

// Variables that locate a process's files.
const (
	Env          = "CHANFLEET_HOME"
	QwenEnv      = "QWEN_HOME"
	WorkspaceEnv = "QWEN_DAEMON_WORKSPACE"
)

// Home holds user-level settings and all state. Folders in it are 0700, files 0600.
type Home struct {
	Dir string
	// Qwen is Qwen Code's folder, which is read and never written.
	Qwen string
}

// Locate finds the folders from the environment. It creates nothing.
func Locate() (Home, error) {
	dir, err := locate(Env, ".chanfleet")
	if err != nil {
		return Home{}, err
	}
	qwen, err := locate(QwenEnv, ".qwen")
	if err != nil {
		qwen = dir // A service with no HOME has no Qwen Code either.
	}
	return Home{Dir: dir, Qwen: qwen}, nil
}

func locate(variable, name string) (string, error) {
	if dir := os.Getenv(variable); dir != "" {
		return filepath.Abs(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w: set %s", err, variable)
	}
	return filepath.Join(user, name), nil
}

// Settings is the user-level settings file.
func (h Home) Settings() string { return filepath.Join(h.Dir, "settings.json") }

// Secrets is a dotenv file whose variables only settings can refer to.
func (h Home) Secrets() string { return filepath.Join(h.Dir, "secrets.env") }

// Token holds the generated bearer token.
func (h Home) Token() string { return filepath.Join(h.Dir, "token") }

// Browsers holds a digest of each login to the console.
func (h Home) Browsers() string { return filepath.Join(h.Dir, "browsers") }

// Channels holds the lease, the logins and each workspace's state.
func (h Home) Channels() string { return filepath.Join(h.Dir, "channels") }

// Logins holds NAME.json, the keys that `channel login` obtained for a channel.
func (h Home) Logins() string { return filepath.Join(h.Channels(), "logins") }

// State holds the store, media and trail of the workspace with that canonical root.
func (h Home) State(root string) string { return filepath.Join(h.Channels(), WorkspaceID(root)) }

// Received holds the files that chats sent to that workspace. Of the home, a sandboxed
// agent sees only this.
func (h Home) Received(root string) string { return filepath.Join(h.State(root), "media", "in") }

// WorkspaceID derives a workspace's ID from its canonical root.
func WorkspaceID(root string) string {
	sum := sha256.Sum256([]byte(root))
	return hex.EncodeToString(sum[:8])
}
