package settings

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/internal/catalog"
)

// secret is a place in a channel's entry that holds a credential.
type secret struct {
	key  string   // canonical, with dots between levels
	path []string // as written
	node *node
}

// ownSecrets finds the credentials among a type's own keys. Where the keys are not
// declared, it goes by their names and by the use of variables.
func ownSecrets(typ catalog.Type, plugin, entry *node) []secret {
	var found []secret
	declared := map[string]bool{}
	for _, field := range typ.Keys() {
		for _, spelling := range spellings(field) {
			path := strings.Split(spelling, ".")
			declared[path[0]] = true
			if n := entry.get(path...); field.Kind == catalog.Secret && n != nil {
				n.walk(path, func(path []string, n *node) { found = append(found, secret{field.Key, path, n}) })
			}
		}
	}
	if key := entry.get("transcribe", "apiKey"); key.string() != "" {
		found = append(found, secret{"transcribe.apiKey", []string{"transcribe", "apiKey"}, key})
	}
	builtIn := plugin == nil && typ.DisplayName != ""
	for _, member := range entry.members() {
		if declared[member.key] {
			continue
		}
		// A built-in type's unknown key may be a misspelt credential.
		meant, _ := nearest(typ.Fields, member.key)
		misspelt := meant.Kind == catalog.Secret && !slices.Contains(typ.Ignored, member.key)
		member.walk([]string{member.key}, func(path []string, n *node) {
			if misspelt || builtIn && n.kind == str && looksSecret(n.key) || !builtIn && (isPluginSecret(plugin, member) || isPluginSecret(plugin, n)) {
				found = append(found, secret{strings.Join(path, "."), path, n})
			}
		})
	}
	return found
}

// walk visits the strings and numbers in n. The items of a list share its path.
func (n *node) walk(path []string, visit func(path []string, n *node)) {
	if n.text != "" && n.kind != boolean {
		visit(path, n)
	}
	for _, kid := range n.kids {
		if n.kind == object {
			kid.walk(append(slices.Clip(path), kid.key), visit)
		} else {
			kid.walk(path, visit)
		}
	}
}

func isPluginSecret(plugin, member *node) bool {
	if listed := plugin.get("secrets"); listed != nil {
		return slices.Contains(listed.strings(), member.key)
	}
	return member.kind != number && looksSecret(member.key) || hasReference(member.text)
}

func hasReference(text string) bool {
	for range references(text) {
		return true
	}
	return false
}

func looksSecret(key string) bool {
	key = fold(key)
	return strings.HasSuffix(key, "key") || strings.HasSuffix(key, "pass") || key == "auth" || key == "authorization" ||
		slices.ContainsFunc([]string{"token", "secret", "passw", "passphrase", "credential", "cookie"}, func(word string) bool {
			return strings.Contains(key, word)
		})
}

// ordinaryPattern matches a number, a word or two, and a path or an address with no credential in it.
var ordinaryPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[-+]?[\d_,.]{1,14}[a-zA-Z]{0,3}|[A-Z]?[a-z]{1,10}(?:[-_][a-z]{1,8})?|[A-Z]{1,8}|` +
		`(?:~|\.{1,2})?(?:/[\w.@ -]{1,24})+/?|https?://[\w.:-]+(?:/[\w.-]{0,15})*)$`)
})

// Ordinary reports whether a value could well appear in an answer for reasons of its
// own. Such a value is masked only if the settings use it as a credential.
func Ordinary(value string) bool { return ordinaryPattern().MatchString(trim(value)) }

func webhookSecrets(entry *node) []secret {
	var found []secret
	for _, source := range entry.get("webhooks", "sources").members() {
		if n := source.get("secret"); n.string() != "" {
			path := []string{"webhooks", "sources", source.key, "secret"}
			found = append(found, secret{strings.Join(path, "."), path, n})
		}
	}
	return found
}

// secret returns the value that a credential's text stands for.
func (v Variables) secret(text string) string {
	text = trim(text)
	if strings.HasPrefix(text, "$$") {
		return text[1:]
	}
	return trim(v.Expand(text))
}

// Secrets is what must not be shown or handed on.
type Secrets struct {
	// Values are the bots' and webhooks' credentials, which no agent may get.
	Values []string
	// Variables name the variables that those come from.
	Variables []string
	// Others are masked in output, but agents may need them: proxy passwords and
	// the agents' own keys.
	Others []string
}

// Secrets finds the secrets of every entry in every file, valid, overridden or not.
func (s Scope) Secrets() Secrets {
	var found Secrets
	for _, file := range s.Files {
		if file.Err != nil {
			// Any variable that a broken file refers to may be a credential.
			found.Variables = append(found.Variables, file.References()...)
		}
		found.addOthers(s.Variables, file.root)
		for _, entry := range file.root.get("channels").members() {
			found.addEntry(s, entry)
		}
	}
	return found
}

func (found *Secrets) addEntry(s Scope, entry *node) {
	typ, plugin := s.typeOf(entry)
	for _, secret := range append(ownSecrets(typ, plugin, entry), webhookSecrets(entry)...) {
		value := s.Variables.secret(secret.node.text)
		// Agents log in with that variable, and must not lose it because voice notes use it too.
		if shared, _ := s.Variables.lookup("OPENAI_API_KEY"); secret.path[0] == "transcribe" && value == trim(shared) {
			found.Others = append(found.Others, value)
			continue
		}
		for ref := range references(secret.node.text) {
			found.Variables = append(found.Variables, ref.name)
		}
		// An unset reference is no secret, and error messages need to name it.
		if name, sole := soleReference(value); !sole || name != strings.ToUpper(name) {
			found.Values = append(found.Values, value)
		}
	}
	for _, source := range entry.get("webhooks", "sources").members() {
		if name := s.Variables.Expand(source.get("secretEnv").string()); name != "" {
			value, _ := s.Variables.lookup(name)
			found.Variables = append(found.Variables, name)
			found.Values = append(found.Values, trim(value))
		}
	}
	if typ.Login {
		saved, _ := parseTree(Read(loginFile(s.Home, entry.key))) // Reported with the channel.
		for _, secret := range ownSecrets(typ, nil, saved) {
			found.Values = append(found.Values, secret.node.text)
		}
	}
	found.addOthers(s.Variables, entry)
}

func (found *Secrets) addOthers(vars Variables, n *node) {
	if proxy := n.get("proxy"); proxy != nil {
		found.Others = append(found.Others, urlSecrets(withScheme(vars.Expand(proxy.text)))...)
	}
	for _, variable := range n.get("agent", "env").members() {
		if value := vars.Expand(variable.text); looksSecret(variable.key) && !Ordinary(value) {
			found.Others = append(found.Others, value)
		}
	}
}
