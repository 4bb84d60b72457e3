package service

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace"
)

var (
	// carried matches the variables that a service gets unasked: how this machine reaches
	// the network, and how an agent reaches its model.
	carried = regexp.MustCompile(`^(LANG|LC_ALL|TZ|QWEN_HOME|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(?i:(HTTPS?|ALL|NO)_PROXY)|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|` +
		`(ANTHROPIC|CLAUDE|CODEX|COPILOT|DASHSCOPE|GEMINI|GOOGLE|GOOSE|KIMI|MOONSHOT|OPENAI|OPENCODE|OPENROUTER|QWEN)_(\w+_)?` +
		`(KEY|TOKEN|BASE_URL|MODEL|PROVIDER|HOME|CONFIG|CONFIG_DIR|PROJECT|LOCATION|CREDENTIALS))$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// ofSession lists what a service manager gives each service by itself.
func ofSession() []string {
	return []string{"HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}
}

// environ picks the service's variables from this shell's. A service reads no shell
// profile, so it needs those that the settings refer to as well, and those in more.
func environ(h home.Home, snapshot *workspace.Snapshot, more []string) ([]string, error) {
	shell := workspace.SplitEnv(os.Environ())
	for _, name := range more {
		if _, set := shell[name]; !set || !variableName.MatchString(name) {
			return nil, fmt.Errorf("--env takes the name of a variable that this shell exports, such as AWS_PROFILE, and no value")
		}
	}
	wanted := slices.Concat(more, snapshot.Variables())
	env := maps.Clone(shell)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return !carried.MatchString(name) && !slices.Contains(wanted, name) || slices.Contains(ofSession(), name) || !variableName.MatchString(name)
	})
	var path []string
	for _, dir := range filepath.SplitList(shell["PATH"]) {
		if filepath.IsAbs(dir) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	env["PATH"], env[home.Env] = strings.Join(path, ":"), h.Dir
	if env[home.QwenEnv] != "" {
		env[home.QwenEnv] = h.Qwen // It may have been relative.
	}
	return workspace.JoinEnv(env), nil
}

// whole is all that a service with these variables would have.
func whole(env []string) []string {
	all := slices.Clone(env)
	for _, name := range ofSession() {
		if value, set := os.LookupEnv(name); set {
			all = append(all, name+"="+value)
		}
	}
	return all
}
