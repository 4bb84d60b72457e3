package catalog

import (
	"cmp"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
)

const (
	maxHistory = 1000
	maxMillis  = 365 * 24 * 60 * 60 * 1000
)

// Keys lists every key that a channel of this type takes: its own, then the
// shared ones with the type's defaults. The zero Type has only the shared ones.
func (t Type) Keys() []Field {
	return slices.Concat(t.Fields, t.accessKeys(), t.turnKeys(), agentKeys())
}

func (t Type) accessKeys() []Field {
	senders := config.Allowlist
	if t.OwnerOnly {
		senders = config.Open
	}
	return []Field{
		{Key: "type", Label: "Platform", Kind: String, Required: true,
			Description: "A built-in channel type, or one declared under plugins."},
		{Key: "senderPolicy", Label: "Who may write", Kind: String, Access: true,
			Values: names(config.Allowlist, config.Pairing, config.Open), Default: string(senders),
			Description: "Admits listed senders, also paired ones, or everyone."},
		{Key: "allowedUsers", Label: "Allowed users", Kind: List, Access: true,
			Description: "IDs of the senders who are admitted."},
		{Key: "deniedUsers", Label: "Denied users", Kind: List, Access: true,
			Description: "IDs of the senders who are never admitted."},
		{Key: "operators", Label: "Operators", Kind: List, Access: true,
			Description: "IDs of the senders who may steer, cancel and approve anyone's turn."},
		{Key: "dmPolicy", Label: "Direct messages", Kind: String, Access: true,
			Values: names(config.Disabled, config.Open), Default: string(config.Open),
			Description: "Whether admitted senders may write to the bot directly."},
		{Key: "groupPolicy", Label: "Group chats", Kind: String, Access: true,
			Values:      names(config.Disabled, config.Allowlist, config.Pairing, config.Open),
			Default:     string(cmp.Or(t.GroupPolicy, config.Disabled)),
			Description: "Admits no group, those under groups, also paired ones, or all."},
		{Key: "groups", Label: "Groups", Kind: Object, Access: true,
			Description: `Settings by chat ID, by "chat/thread" for a topic, or by "*" for every admitted group.`,
			Each: &Field{Kind: Object, Fields: []Field{
				{Key: "requireMention", Kind: Boolean, Access: true, Description: "Answer only when mentioned or replied to. True unless set."},
				dispatchMode(""),
				historyLimit(),
				{Key: "workspace", Kind: String, Access: true, Description: "The name of the workspace, among the channel's, that this group works in."},
			}}},
		{Key: "approvalMode", Label: "Tool approval", Kind: String, Access: true,
			Values:      names(config.ApprovalPlan, config.ApprovalDefault, config.ApprovalAutoEdit, config.ApprovalAuto, config.ApprovalYolo),
			Default:     string(config.ApprovalDefault),
			Description: "How the agent's permission requests are answered."},
		{Key: "approvals", Label: "Who approves", Kind: String, Access: true,
			Values: names(config.ApprovalsOperators, config.ApprovalsSender), Default: string(config.ApprovalsSender),
			Description: "Whether only operators approve the agent's requests, or also each turn's sender."},
		{Key: "allowCommands", Label: "Commands that run unasked", Kind: List, Access: true,
			Description: `Shell commands that need no approval, such as "go test *". A last * stands for any further arguments.`},
		sandbox(),
		{Key: "sandboxPaths", Label: "Also open in the sandbox", Kind: List,
			Description: `Further folders and files that the agent may read and write under the sandbox "workspace".`},
		webhooks(),
	}
}

func (t Type) turnKeys() []Field {
	return []Field{
		{Key: "sessionScope", Label: "Session scope", Kind: String,
			Values:      names(config.ScopeUser, config.ScopeChatThread, config.ScopeSingle, config.ScopeThread),
			Default:     string(cmp.Or(t.SessionScope, config.ScopeUser)),
			Description: "Which messages share an agent session."},
		{Key: "multiSession", Label: "Named tasks", Kind: Boolean, Default: "false",
			Description: `Lets each sender run several named tasks. Needs the session scope "user".`},
		dispatchMode(cmp.Or(t.DispatchMode, config.Steer)),
		historyLimit(),
		{Key: "debounceMs", Label: "Debounce (ms)", Kind: Number, Default: "0", Max: 60_000,
			Description: "Joins a sender's messages that follow each other within this time."},
		{Key: "turnTimeoutMs", Label: "Turn timeout (ms)", Kind: Number, Default: "0", Max: maxMillis,
			Description: "Ends a turn that runs longer. 0 means no limit."},
		{Key: "maxMessageAgeMs", Label: "Oldest message (ms)", Kind: Number, Default: "3600000", Max: maxMillis,
			Description: "A message that is older at a start is not run unasked."},
		{Key: "budget", Label: "Budget", Kind: Object, Description: "Caps the use of the agent.", Fields: []Field{
			{Key: "turnsPerHour", Kind: Number, Max: 1_000_000, Description: "Turns for each sender in an hour. 0 means no cap."},
			{Key: "tokensPerDay", Kind: Number, Max: 2_000_000_000, Description: "Tokens for each sender in a day. 0 means no cap."},
			{Key: "concurrentTurns", Kind: Number, Max: 1_000_000, Description: "Turns of the channel at one time. 0 means no cap."},
		}},
		{Key: "language", Label: "Language", Kind: String, Values: names(lang.English, lang.Chinese), Default: string(lang.English),
			Description: "The language of the bot's own messages. Commands keep their names."},
		{Key: "previews", Label: "Previews", Kind: Boolean, Default: "true",
			Description: "Shows a running turn in one message that is edited in place."},
		{Key: "chatTools", Label: "Chat tools", Kind: Boolean, Default: "true",
			Description: "Lets the agent send files and messages, ask, schedule and keep notes in its chat."},
		{Key: "transcribe", Label: "Voice notes", Kind: Object, Shorthand: "url",
			Description: "An OpenAI-compatible service that turns voice notes into text.", Fields: []Field{
				{Key: "url", Kind: URL, Required: true, Description: "Its API address, such as https://api.openai.com/v1, or the whole endpoint."},
				{Key: "apiKey", Kind: Secret, Description: "Its key, if it needs one."},
				{Key: "model", Kind: String, Description: "whisper-1 unless set."},
				{Key: "language", Kind: String, Description: "The spoken language, such as de. Detected unless set."},
			}},
		{Key: "timeZone", Label: "Time zone", Kind: String,
			Description: "The IANA zone of new schedules, such as Europe/Berlin. The machine's unless set."},
		proxy(),
	}
}

func agentKeys() []Field {
	return []Field{
		{Key: "cwd", Label: "Workspace folder", Kind: String,
			Description: "The root of the workspace that owns the channel."},
		{Key: "workspaces", Label: "Further workspaces", Kind: List,
			Description: "Folders of other registered, trusted workspaces that conversations may use."},
		agent(),
		{Key: "model", Label: "Model", Kind: String, Description: "One of the models that the agent offers."},
		{Key: "instructions", Label: "Instructions", Kind: Text, Description: "Goes before the first prompt of each session."},
		{Key: "identity", Label: "Identity", Kind: Object, Lenient: true, Description: "How the channel describes itself to the agent.", Fields: []Field{
			{Key: "id", Kind: Text, Description: "channel:NAME unless set."},
			{Key: "displayName", Kind: Text, Description: "The channel's name unless set."},
			{Key: "description", Kind: Text, Description: "What the channel is for."},
		}},
		{Key: "memoryScope", Label: "Memory scope", Kind: Object, Lenient: true, Description: "The boundary of the channel's memory.", Fields: []Field{
			{Key: "namespace", Kind: Text, Description: "channel:NAME unless set."},
			{Key: "mode", Kind: String, Values: []string{"metadata-only"}, Description: "Every mode means metadata-only."},
		}},
	}
}

// TopLevel lists the keys of a settings file other than channels.
func TopLevel() []Field {
	return []Field{
		agent(),
		proxy(),
		{Key: "serve", Kind: Object, Description: "What serve starts without --channel, and the sandbox of the session API.", Fields: []Field{
			sandbox(),
			{Key: "channels", Kind: List, Each: &Field{Kind: Text}, Description: `The names of the channels to start, or "all" alone.`},
		}},
		{Key: "trustedFolders", Kind: List, Description: "Workspaces whose settings are read and where agents may run. User level only."},
		{Key: "plugins", Kind: Object, Description: "Further channel types, by name.", Each: &Field{Kind: Object, Fields: []Field{
			{Key: "command", Kind: String, Required: true, Description: "The plugin's executable."},
			arguments(),
			{Key: "secrets", Kind: List, Description: "The channel keys that hold credentials."},
		}}},
	}
}

func agent() Field {
	return Field{Key: "agent", Label: "Agent", Kind: Object, Shorthand: "preset",
		Description: "The name of a preset, or a command that speaks ACP. The first preset on PATH unless set.",
		Fields: []Field{
			{Key: "preset", Kind: String, Description: "The name of a preset."},
			{Key: "command", Kind: String, Description: "The agent's executable."},
			arguments(),
			{Key: "env", Kind: Object, Each: &Field{Kind: Text}, Description: "Further environment variables."},
		}}
}

func sandbox() Field {
	return Field{Key: "sandbox", Label: "Sandbox", Kind: String, Access: true,
		Values: names(config.SandboxWorkspace, config.SandboxBasic, config.SandboxOff), Default: string(config.SandboxBasic),
		Description: "Confines the agent to its workspace, only keeps it from Chanfleet's own files, or neither."}
}

func webhooks() Field {
	target := Field{Kind: Object, Fields: []Field{
		{Key: "chatId", Kind: String, Required: true, Description: "The chat that gets the result."},
		{Key: "senderId", Kind: String, Description: "The sender that the task runs as. webhook:SOURCE unless set."},
		{Key: "threadId", Kind: String, Description: "A thread of the chat."},
		{Key: "isGroup", Kind: Boolean, Description: "Whether the chat is a group."},
	}}
	source := Field{Kind: Object, Fields: []Field{
		{Key: "secret", Kind: Secret, Description: "What the source proves itself with."},
		{Key: "secretEnv", Kind: Text, Description: "The name of a variable that holds the secret."},
		{Key: "events", Kind: List, Description: "The events that start a task, such as issues or issues.opened. All unless set."},
		{Key: "outcomes", Kind: List, Description: "For events that have an outcome, those that start a task, such as failure. All unless set."},
		{Key: "targets", Kind: Object, Required: true, Each: &target, Description: "The chats that the source may address, by name."},
	}}
	return Field{Key: "webhooks", Label: "Webhooks", Kind: Object, Description: "Lets other systems start tasks.", Fields: []Field{
		{Key: "sources", Kind: Object, Each: &source, Description: "The senders of webhooks, by name."},
	}}
}

func arguments() Field {
	return Field{Key: "args", Kind: List, Each: &Field{Kind: Text}, Description: "The command's arguments."}
}

func proxy() Field {
	return Field{Key: "proxy", Label: "Proxy", Kind: Proxy, Description: "An HTTP or SOCKS5 proxy for traffic to the platform."}
}

func dispatchMode(unset config.DispatchMode) Field {
	return Field{Key: "dispatchMode", Label: "While a turn runs", Kind: String,
		Values: names(config.Steer, config.Collect, config.Followup), Default: string(unset),
		Description: "Whether a new message replaces the running turn, waits to be merged with others, or waits alone."}
}

func historyLimit() Field {
	return Field{Key: "groupHistoryLimit", Label: "Group history", Kind: Number, Max: maxHistory,
		Description: "How many earlier group messages the agent sees as context."}
}

func names[T ~string](values ...T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}
