package tools

import (
	"cmp"
	"slices"
	"strings"
)

// BypassProxy exempts the server's address in an agent's environment that names a proxy.
// Agents would otherwise send their calls, with the credential, to that proxy.
func BypassProxy(env []string) []string {
	values := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	isSet := func(name string) bool { return values[name]+values[strings.ToLower(name)] != "" }
	if !slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, isSet) {
		return env
	}
	env = slices.Clone(env)
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		// Programs differ in which spelling they prefer, so a new one starts from the other.
		if exempt := cmp.Or(values[name], values["NO_PROXY"], values["no_proxy"]); exempt != "*" {
			env = append(env, name+"="+strings.TrimPrefix(exempt+",127.0.0.1", ","))
		}
	}
	return env
}
