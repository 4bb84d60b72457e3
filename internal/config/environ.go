package config

import (
	"maps"
	"slices"
	"strings"
)

// Environ returns base with the agent's own variables in place of those it has.
func (a Agent) Environ(base []string) []string {
	env := slices.DeleteFunc(slices.Clone(base), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, replaced := a.Env[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		env = append(env, name+"="+a.Env[name])
	}
	return env
}
