package preset

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// These rules hold for every agent, and not only under its preset: behind a launcher
// such as ssh, the command does not tell which agent it is.

// Profile is what the protocol's client needs to know of a command.
func (c Command) Profile() acp.Profile {
	return acp.Profile{
		Name: c.Name, Login: c.Login, SessionMeta: sessionMeta, CloseMethod: closeMethod, UnknownSession: unknownSession, Dialect: marksOf,
	}
}

// closeMethod is the only way to make Qwen Code free a session and end its timers.
func closeMethod(agent acp.Implementation) string {
	if containsAny(agent.Name, "qwen") {
		return "qwen/control/session/close"
	}
	return ""
}

func sessionMeta(agent acp.Implementation) json.RawMessage {
	if !strings.Contains(agent.Name, "claude") {
		return nil
	}
	// Without useAutoModeDuringPlan, a classifier lets commands run once the model has entered
	// its plan mode. A request does not name its command's folder, so a cd must not last, and a
	// move into a worktree is asked. The raw messages are its only word of retries and of
	// background work.
	return json.RawMessage(`{"claudeCode":{"options":{"settings":{"useAutoModeDuringPlan":false,` +
		`"env":{"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR":"1"},"permissions":{"ask":["EnterWorktree"]}}},` +
		`"emitRawSDKMessages":[{"type":"system","subtype":"api_retry"},{"type":"system","subtype":"background_tasks_changed"}]}}`)
}

// unknownSession knows the words of Gemini and Codex, which use no code for it.
func unknownSession(reason string) bool {
	return containsAny(reason, "session not found", "unknown session", "no such session",
		"invalid session identifier", "no previous sessions", "no rollout found")
}

// AskingMode returns the ID of the mode in which an agent asks before it uses a tool, or
// "" if it offers none.
func AskingMode(modes acp.Menu) string {
	for _, known := range []string{"default", "approve", "manual", "read-only", "untrusted", "ask", "build", "agent"} {
		if id := modeByID(modes, known); id != "" {
			return id
		}
	}
	cautious := slices.DeleteFunc(modes.IDs(), func(id string) bool {
		return containsAny(id, "auto", "yolo", "bypass", "accept", "full", "dontask", "danger", "allow")
	})
	if len(cautious) == 0 {
		return ""
	}
	working := slices.IndexFunc(cautious, func(id string) bool { return !containsAny(id, "plan") })
	return cautious[max(working, 0)]
}

// AutoMode returns the ID of the mode in which an agent judges for itself, or "".
func AutoMode(modes acp.Menu) string { return modeByID(modes, "auto") }

// modeByID ignores display names, since an agent may call any mode "Default". Copilot's
// IDs are URLs, which count by their fragment.
func modeByID(modes acp.Menu, want string) string {
	for _, id := range modes.IDs() {
		if strings.EqualFold(id[strings.LastIndexByte(id, '#')+1:], want) {
			return id
		}
	}
	return ""
}

// SwitchesMode recognises an approval after which the agent would stop asking.
func SwitchesMode(option acp.Option, modes acp.Menu) bool {
	return option.ID != modes.Current && (slices.Contains(modes.IDs(), option.ID) || containsAny(option.ID, "switch", "restore", "bypass"))
}

// FromSubagent reports whether an update comes from one of Qwen's or Claude's subagents.
func FromSubagent(u acp.Update) bool {
	return strings.Contains(u.Raw, `"parentTool`) &&
		gjson.Get(u.Raw, "_meta.parentToolCallId").Str+gjson.Get(u.Raw, "_meta.claudeCode.parentToolUseId").Str != ""
}

// ForgetsCancelledTurns reports whether a cancel takes the turn's prompt out of the agent's history.
func ForgetsCancelledTurns(agent acp.Implementation) bool { return containsAny(agent.Name, "gemini") }

// Tokens returns the cost of one model call, which Qwen puts on an empty chunk.
func Tokens(u acp.Update) acp.Tokens {
	if !strings.Contains(u.Raw, `"usage"`) {
		return acp.Tokens{}
	}
	usage := gjson.Get(u.Raw, "_meta.usage")
	return acp.Tokens{Input: usage.Get("inputTokens").Int(), Output: usage.Get("outputTokens").Int()}
}

func containsAny(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
