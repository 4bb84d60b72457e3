package interaction

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/test/recorded"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func TestRealAgentsAskingModes(t *testing.T) {
	want := map[string]string{
		"claude": "default", "codex": "read-only", "gemini": "default", "opencode": "build", "qwen": "default",
		"copilot": "https://agentclientprotocol.com/protocol/session-modes#agent",
	}
	for name, recording := range recorded.All(t) {
		modes := acp.ParseState(gjson.ParseBytes(recording.Session)).Modes
		for i := range modes.Choices {
			modes.Choices[i].Name = "Default" // A display name decides nothing.
		}
		if got := (Policy{}).AgentMode(modes); got != want[name] {
			t.Errorf("%s would run in %q, want %q", name, got, want[name])
		}
	}
}

func request(t *testing.T, call recorded.Call) (r Request) {
	t.Helper()
	if err := json.Unmarshal(call.Request, &r.Raw); err != nil {
		t.Fatal(err)
	}
	for _, update := range append(call.Updates, r.Raw.ToolCall) {
		r.Tool = r.Tool.Merge(acp.ParseTool(string(update)))
	}
	return r
}

func TestRealAgentsRequests(t *testing.T) {
	policy := Policy{Mode: config.ApprovalAutoEdit, Dir: recorded.Workspace}
	for name, recording := range recorded.All(t) {
		command, edit := request(t, recording.Command), request(t, recording.Edit)
		if detail := policy.detail(command.Tool); !strings.HasPrefix(detail, "echo "+strings.Repeat("word ", 120)+"; touch tail") {
			t.Errorf("%s's command shows as %q", name, detail)
		}
		if detail := policy.detail(edit.Tool); detail != recorded.Workspace+"/notes.txt" {
			t.Errorf("%s's edit shows as %q", name, detail)
		}
		if policy.rule(command.Tool) != ask || policy.rule(edit.Tool) != allow {
			t.Errorf("%s: auto-edit must ask for the command, and allow the edit", name)
		}
		for _, r := range []Request{command, edit} {
			if r.option(true).Kind != acp.AllowOnce || r.option(false).Allows() {
				t.Errorf("%s would get %v for a yes and %v for a no", name, r.option(true), r.option(false))
			}
		}
	}
}
