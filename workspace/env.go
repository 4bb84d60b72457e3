package workspace

import (
	"maps"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

// minEmbedded is the shortest secret that is looked for inside other text. A
// shorter one would be found by chance.
const minEmbedded = 12

// workerEnv returns a worker's whole environment.
func (s *Snapshot) workerEnv(ws *loaded) []string {
	env := map[string]string{}
	for _, name := range []string{
		"PATH", "HOME", "TZ", "ZONEINFO", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	} {
		if value, ok := s.environ[name]; ok {
			env[name] = value
		}
	}
	maps.Copy(env, ws.overlay)
	for _, name := range append(settings.TokenVariables(), home.Env, home.QwenEnv, home.WorkspaceEnv) {
		delete(env, name)
	}
	return append(JoinEnv(env), home.Env+"="+s.home.Dir, home.QwenEnv+"="+s.home.Qwen, home.WorkspaceEnv+"="+ws.Root)
}

// AgentEnv returns the environment of agents in the workspace with that root: the
// daemon's and the overlay, less every bot, webhook and daemon secret. An agent's
// own Env, which has passed the same filter, goes on top.
func (s *Snapshot) AgentEnv(root string) []string {
	env := maps.Clone(s.environ)
	if ws := s.workspaceAt(root); ws != nil {
		maps.Copy(env, ws.overlay)
	}
	maps.DeleteFunc(env, s.isSecret)
	return JoinEnv(env)
}

func (s *Snapshot) withoutSecrets(agent config.Agent) config.Agent {
	maps.DeleteFunc(agent.Env, s.isSecret)
	return agent
}

func (s *Snapshot) isSecret(name, value string) bool {
	if name == "PATH" || name == "HOME" {
		return false // A plugin's "$HOME/data" makes neither a secret.
	}
	_, named := slices.BinarySearch(s.secrets.Variables, name)
	_, held := slices.BinarySearch(s.secrets.Values, strings.TrimSpace(value))
	return named || held || s.containsSecret(value)
}

func (s *Snapshot) containsSecret(text string) bool {
	return slices.ContainsFunc(s.secrets.Values, func(secret string) bool {
		return len(secret) >= minEmbedded && strings.Contains(text, secret)
	})
}

// extend lets an overlay add to a variable, as in PATH=./bin:$PATH.
func extend(overlay, environ map[string]string) map[string]string {
	for name, value := range overlay {
		if inherited, ok := environ[name]; ok && strings.Contains(value, "$") {
			overlay[name] = settings.Variables{{name: inherited}}.Expand(value)
		}
	}
	return overlay
}

// SplitEnv reads NAME=value pairs.
func SplitEnv(environ []string) map[string]string {
	env := make(map[string]string, len(environ))
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// JoinEnv undoes SplitEnv. It sorts, so that equal environments compare equal.
func JoinEnv(env map[string]string) []string {
	pairs := make([]string, 0, len(env))
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}
