package settings

import (
	"cmp"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/shellcmd"
)

// shared converts the shared keys of a checked entry.
func (c *checker) shared(n *node, key string) config.Channel {
	millis := func(key string) time.Duration { return time.Duration(n.get(key).int()) * time.Millisecond }
	ch := config.Channel{
		Type:  n.get("type").string(),
		Proxy: n.get("proxy").string(),
		Access: config.Access{
			SenderPolicy: config.Policy(n.get("senderPolicy").string()),
			DMPolicy:     config.Policy(n.get("dmPolicy").string()),
			GroupPolicy:  config.Policy(n.get("groupPolicy").string()),
			AllowedUsers: n.get("allowedUsers").strings(),
			DeniedUsers:  n.get("deniedUsers").strings(),
			Operators:    n.get("operators").strings(),
			Groups:       byKey(n.get("groups"), group),

			Approvals:     config.Approvals(n.get("approvals").string()),
			AllowCommands: n.get("allowCommands").strings(),
		},
		SessionScope:      config.SessionScope(n.get("sessionScope").string()),
		DispatchMode:      config.DispatchMode(n.get("dispatchMode").string()),
		MultiSession:      n.get("multiSession").bool(),
		GroupHistoryLimit: n.get("groupHistoryLimit").int(),
		Debounce:          millis("debounceMs"),
		MaxMessageAge:     millis("maxMessageAgeMs"),
		TurnTimeout:       millis("turnTimeoutMs"),
		Budget: config.Budget{
			TurnsPerHour: n.get("budget", "turnsPerHour").int(), TokensPerDay: n.get("budget", "tokensPerDay").int(),
			ConcurrentTurns: n.get("budget", "concurrentTurns").int(),
		},
		Instructions: n.get("instructions").string(),
		Language:     lang.Language(n.get("language").string()),
		TimeZone:     n.get("timeZone").string(),
		Previews:     n.get("previews").bool(),
		ChatTools:    n.get("chatTools").bool(),
		Transcribe: config.Transcribe{
			URL: n.get("transcribe", "url").string(), APIKey: n.get("transcribe", "apiKey").string(),
			Model: n.get("transcribe", "model").string(), Language: n.get("transcribe", "language").string(),
		},
		ApprovalMode: config.ApprovalMode(n.get("approvalMode").string()),
		Agent:        c.agent(n.get("agent"), key+".agent"),
		Model:        n.get("model").string(),
		Webhooks: byKey(n.get("webhooks", "sources"), func(source *node) config.WebhookSource {
			return c.webhookSource(source, key+".webhooks.sources."+source.key)
		}),
	}
	if id := n.get("identity"); id != nil {
		ch.Identity = &config.Identity{ID: id.get("id").string(), DisplayName: id.get("displayName").string(), Description: id.get("description").string()}
	}
	if scope := n.get("memoryScope"); scope != nil {
		ch.MemoryScope = &config.MemoryScope{Namespace: scope.get("namespace").string()}
	}
	if ch.MultiSession && ch.SessionScope != config.ScopeUser {
		c.fail(n.get("multiSession"), key+".multiSession", `needs "sessionScope": "user"; set that, or remove this key`)
	}
	for _, item := range n.get("allowCommands").items() {
		if _, err := shellcmd.ParsePattern(item.string()); err != nil {
			c.fail(item, key+".allowCommands", `must list single commands with * only at the end, such as "go test *"`)
		}
	}
	if _, err := time.LoadLocation(ch.TimeZone); err != nil {
		c.fail(n.get("timeZone"), key+".timeZone", `must be an IANA zone that this machine knows, such as "Europe/Berlin" or "UTC"`)
	}
	return ch
}

// byKey converts an object's members. An empty object gives nil, as an unset one does.
func byKey[T any](n *node, convert func(*node) T) map[string]T {
	if len(n.members()) == 0 {
		return nil
	}
	out := make(map[string]T, len(n.kids))
	for _, member := range n.kids {
		out[member.key] = convert(member)
	}
	return out
}

func group(n *node) config.Group {
	g := config.Group{DispatchMode: config.DispatchMode(n.get("dispatchMode").string()), Workspace: n.get("workspace").string()}
	if mention := n.get("requireMention"); mention != nil {
		g.RequireMention = new(mention.bool())
	}
	if limit := n.get("groupHistoryLimit"); limit != nil {
		g.GroupHistoryLimit = new(limit.int())
	}
	return g
}

func (c *checker) webhookSource(n *node, key string) config.WebhookSource {
	secret := n.get("secret").string()
	switch variable := n.get("secretEnv"); {
	case variable != nil && secret != "":
		c.fail(variable, key+".secretEnv", `stands beside "secret"; keep one of the two`)
	case variable != nil:
		value, _ := c.vars.lookup(variable.text)
		if secret = trim(value); secret == "" {
			c.fail(variable, key+".secretEnv", "must be the name, without $, of a variable that is set and not empty")
		}
	case secret == "" && len(c.errors) == 0:
		c.fail(n, key, `needs a "secret", or a "secretEnv" that names a variable`)
	}
	events, outcomes := n.get("events").strings(), n.get("outcomes").strings()
	return config.WebhookSource{Secret: secret, Events: events, Outcomes: outcomes, Targets: byKey(n.get("targets"), func(target *node) config.WebhookTarget {
		return config.WebhookTarget{
			ChatID:   target.get("chatId").string(),
			SenderID: cmp.Or(target.get("senderId").string(), "webhook:"+n.key),
			ThreadID: target.get("threadId").string(),
			IsGroup:  target.get("isGroup").bool(),
		}
	})}
}
