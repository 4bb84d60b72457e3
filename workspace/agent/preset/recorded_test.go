package preset_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/test/recorded"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

func TestRealAgentsDialects(t *testing.T) {
	asking := map[string]string{
		"claude": "default", "codex": "read-only", "gemini": "default", "opencode": "build", "qwen": "default",
		"copilot": "https://agentclientprotocol.com/protocol/session-modes#agent",
	}
	profile := preset.Command{}.Profile()
	for name, recording := range recorded.All(t) {
		modes := acp.ParseState(gjson.ParseBytes(recording.Session)).Modes
		for i := range modes.Choices {
			modes.Choices[i].Name = "Default" // A display name decides nothing.
		}
		if got := preset.AskingMode(modes); got != asking[name] {
			t.Errorf("%s would run in %q, want %q", name, got, asking[name])
		}
		// OpenCode answers alike for every failure, so its sessions are never given up unasked.
		refusal := gjson.ParseBytes(recording.UnknownSession)
		if got := refusal.Get("code").Int() == acp.CodeNotFound || profile.UnknownSession(refusal.Raw); got != (name != "opencode") {
			t.Errorf("%s: %s counts as an unknown session: %v", name, refusal.Raw, got)
		}
		info := acp.Implementation{Name: gjson.GetBytes(recording.Greeting, "agentInfo.name").Str}
		if got := profile.SessionMeta(info); (got != nil) != (name == "claude") {
			t.Errorf("%s is sent %s", name, got)
		}
	}
	for _, passing := range []string{"503 Service Unavailable", "thread is in use by another process", "model not found"} {
		if profile.UnknownSession(passing) {
			t.Errorf("%q counts as an unknown session", passing)
		}
	}
}

func TestAskingModeOfOtherAgents(t *testing.T) {
	for offered, want := range map[string]string{
		"auto smart_approve approve chat": "approve", "bypassPermissions plan careful": "careful", "yolo plan": "plan", "": "",
	} {
		var modes acp.Menu
		for id := range strings.FieldsSeq(offered) {
			modes.Choices = append(modes.Choices, acp.Choice{ID: id})
		}
		if got := preset.AskingMode(modes); got != want {
			t.Errorf("of %q, got %q, want %q", offered, got, want)
		}
	}
}

func TestQwensMarks(t *testing.T) {
	u := acp.Update{Raw: `{"content":{"text":""},"_meta":{"parentToolCallId":"c","usage":{"inputTokens":3,"outputTokens":4}}}`}
	if !preset.FromSubagent(u) || preset.Tokens(u) != (acp.Tokens{Input: 3, Output: 4}) {
		t.Errorf("got %v and %v", preset.FromSubagent(u), preset.Tokens(u))
	}
}
