package settings

import (
	"cmp"
	"errors"
	"net/url"
	"slices"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/config"
)

// owner is the sender of a channel that the daemon's token guards.
const owner = "owner"

// Channel is a checked entry.
type Channel struct {
	// Config lacks Cwd and Workspaces, which depend on the registry. If Err is
	// set, it holds what could be made out.
	Config config.Channel
	// Folders is the workspaces key.
	Folders []string
	// Bot is equal for channels that would act as the same account. It is empty
	// if that cannot be told, and may hold a secret.
	Bot string
	// LoginFile is where `channel login` keeps this channel's keys, if it has a login.
	LoginFile string
	// Unsupported is true if the type is neither built in nor a plugin.
	Unsupported bool
	// NeedsLogin is true if `channel login` is all that Err asks for.
	NeedsLogin bool
	Err        error
	Warnings   []Problem
}

// Channel checks an entry and fills in its defaults.
func (s Scope) Channel(e Entry) (ch Channel) {
	c := &checker{file: e.File.Path, vars: s.Variables}
	defer func() {
		ch.Err, ch.Warnings, ch.NeedsLogin = errors.Join(c.errors...), c.warnings, c.noLogin && len(c.errors) == 1
	}()
	ch.Config.Name = e.Name
	if err := CheckName(e.Name); err != nil {
		c.fail(e.node, e.key(), "%v; rename it", err)
	}
	if e.repeats > 0 {
		c.fail(e.node, e.key(), repeatedKey, e.repeats)
	}
	typ, plugin := s.typeOf(e.node)
	ch.Config.Type = typ.Name
	if typ.DisplayName == "" {
		ch.Unsupported = typ.Name != ""
		c.errors = append(c.errors, e.Problem("must be "+choices(catalog.Names())+", or a type declared under plugins", "type"))
		return ch
	}
	written := withQQSandbox(typ, e.node)
	if typ.Login {
		ch.LoginFile = loginFile(s.Home, e.Name)
		typ, written = c.withLogin(typ, e, ch.LoginFile)
	}
	keys := typ.Keys()
	n, unknown := c.fields(keys, written, e.key())
	options := c.options(typ, plugin, n, unknown, e.key())
	for _, field := range keys[len(typ.Fields):] {
		if field.Default != "" && n.get(field.Key) == nil {
			n.kids = append(n.kids, &node{key: field.Key, kind: str, text: field.Default})
		}
	}
	ch.Config = c.shared(n, e.key())
	ch.Config.Name, ch.Config.Options = e.Name, options.json(nil)
	ch.Config.IgnoreCase = typ.IgnoreCase
	ch.Folders, ch.Bot = n.get("workspaces").strings(), typ.Bot(func(key string) string { return n.get(key).string() })
	if typ.OwnerOnly && !slices.Contains(ch.Config.Operators, owner) {
		ch.Config.Operators = append(ch.Config.Operators, owner)
	}
	s.complete(c, &ch.Config, n, plugin != nil)
	ch.Config.Agent.Sandbox = c.sandbox(n, e.key())
	for _, secret := range ownSecrets(typ, plugin, written) {
		ch.Config.Secrets = append(ch.Config.Secrets, s.Variables.secret(secret.node.text))
	}
	ch.Config.Secrets = append(ch.Config.Secrets, urlSecrets(ch.Config.Proxy)...)
	return ch
}

// typeOf returns an entry's type, with no DisplayName if it is unknown, and the
// declaration of its plugin if it has one.
func (s Scope) typeOf(entry *node) (catalog.Type, *node) {
	name := trim(s.Variables.Expand(entry.get("type").string()))
	if typ, ok := catalog.Find(name); ok {
		return typ, nil
	}
	if _, plugin := s.top("plugins", name); plugin != nil && name != "" {
		return catalog.Type{Name: name, DisplayName: name}, plugin
	}
	return catalog.Type{Name: name}, nil
}

// options gathers a type's own keys. For a plugin, those are the unknown ones.
func (c *checker) options(typ catalog.Type, plugin, checked *node, unknown []*node, key string) *node {
	options := &node{kind: object}
	for _, field := range typ.Fields {
		if value := checked.get(field.Key); value != nil {
			options.kids = append(options.kids, value)
		}
	}
	for _, member := range unknown {
		if member.key == "outputMode" || slices.Contains(typ.Ignored, member.key) {
			continue
		}
		// A plugin's "group" is its own; its "denied_users" is a mistake.
		meant, _ := nearest(typ.Keys(), member.key)
		switch {
		case plugin == nil || meant.Access && meant.Key != "groups":
			c.unknown(typ.Keys(), member, key)
		case member.kind == str && isPluginSecret(plugin, member):
			if value := c.value(catalog.Field{Kind: catalog.Secret}, member, join(key, member.key)); value != nil {
				options.kids = append(options.kids, value)
			}
		default:
			options.kids = append(options.kids, c.free(member, join(key, member.key)))
		}
	}
	options.kids = options.sorted()
	return options
}

// complete adds what a channel takes from the top level.
func (s Scope) complete(c *checker, ch *config.Channel, n *node, plugin bool) {
	top := catalog.TopLevel()
	if n.get("agent") == nil {
		ch.Agent = s.defaultAgent(c)
	}

	if ch.Proxy == "" {
		ch.Proxy = s.inherit(c, func(n *node) *node { return c.value(findField(top, "proxy"), n, "proxy") }, "proxy").string()
	}
	if plugin {
		declared := s.inherit(c, func(n *node) *node {
			return c.value(*findField(top, "plugins").Each, n, "plugins."+ch.Type)
		}, "plugins", ch.Type)
		ch.Command = append([]string{ExpandHome(declared.get("command").string())}, declared.get("args").strings()...)
	}
}

// urlSecrets returns the password in an address, or else the user name, which is
// then a token.
func urlSecrets(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return nil
	}
	password, _ := parsed.User.Password()
	return []string{cmp.Or(password, parsed.User.Username())}
}

// withQQSandbox reads a QQ channel's true or false under "sandbox", which is how Qwen Code
// spells it, as "qqSandbox". Any other value there is the agent's sandbox, as on every channel.
func withQQSandbox(typ catalog.Type, entry *node) *node {
	i := slices.IndexFunc(entry.kids, func(kid *node) bool { return kid.key == "sandbox" && (kid.text == "true" || kid.text == "false") })
	if typ.Name != "qq" || i < 0 {
		return entry
	}
	renamed := *entry
	renamed.kids = slices.Clone(entry.kids)
	renamed.kids[i] = entry.kids[i].named("qqSandbox")
	return &renamed
}
