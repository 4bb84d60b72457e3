package settings

import (
	"encoding/json"
	"strings"

	"github.com/chanfleet/chanfleet/internal/catalog"
)

// View is a file's channels without their secrets.
type View struct {
	// Revision is what an edit must name to prove that it saw this content.
	Revision string
	Channels map[string]Instance
}

// Instance is a channel's entry as it is written, with variables unexpanded.
type Instance struct {
	Name   string
	Config json.RawMessage
	// Secrets stands for what Config leaves out. A key is in canonical spelling, with
	// dots between levels, as in webhooks.sources.ci.secret.
	Secrets         map[string]SecretState
	StartsWithServe bool
}

// SecretState tells of a secret without showing it.
type SecretState struct {
	Present bool `json:"present"`
	// Source is "literal" or "environment", if it is present.
	Source string `json:"source,omitempty"`
}

// Instances lists the channels of file. starts says which start with the daemon.
func (s Scope) Instances(file *File, starts func(name string) bool) map[string]Instance {
	instances := map[string]Instance{}
	for _, entry := range file.root.get("channels").members() {
		name, secrets := entry.key, map[string]SecretState{}
		if entry.kind != object {
			entry = &node{kind: object}
		}
		typ, _ := s.typeOf(entry)
		for _, field := range typ.Fields {
			if field.Kind == catalog.Secret {
				secrets[field.Key] = SecretState{}
			}
		}
		entry = entry.firstOfEach()
		for _, secret := range s.hidden(entry) {
			state := SecretState{Present: true, Source: "literal"}
			if text := secret.node.text; strings.HasPrefix(text, "$") && !strings.HasPrefix(text, "$$") {
				state.Source = "environment"
			}
			secrets[secret.key], entry = state, entry.with(secret.path, nil)
		}
		instances[name] = Instance{Name: name, Config: entry.json(nil), Secrets: secrets, StartsWithServe: starts(name)}
	}
	return instances
}

// firstOfEach drops repeated keys, behind which a secret could otherwise show.
func (n *node) firstOfEach() *node {
	out, seen := *n, map[string]bool{}
	out.kids = nil
	for _, kid := range n.kids {
		if n.kind != object || !seen[kid.key] {
			out.kids, seen[kid.key] = append(out.kids, kid.firstOfEach()), true
		}
	}
	return &out
}

// hidden lists what a view leaves out of an entry.
func (s Scope) hidden(entry *node) []secret {
	typ, plugin := s.typeOf(entry)
	found := append(ownSecrets(typ, plugin, entry), webhookSecrets(entry)...)
	if proxy := entry.get("proxy"); strings.Contains(proxy.string(), "@") {
		found = append(found, secret{"proxy", []string{"proxy"}, proxy})
	}
	for _, variable := range entry.get("agent", "env").members() {
		if looksSecret(variable.key) && variable.text != "" {
			found = append(found, secret{"agent.env." + variable.key, []string{"agent", "env", variable.key}, variable})
		}
	}
	return found
}
