package preset

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func TestMarks(t *testing.T) {
	text := func(text string) string {
		return `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + text + `"}}`
	}
	const retrying = "Request failed due to a transient API error. Retrying..."
	for _, c := range []struct {
		agent, update string
		want          acp.Mark
	}{
		{"Copilot", text("Info: " + retrying), acp.Mark{Kind: acp.MarkRetry, Cause: retrying}},
		{"Copilot", text("Error: 400 This model's maximum context length is 128000 tokens."), acp.Mark{Kind: acp.MarkErrorText}},
		{"Copilot", text("Error: "), acp.Mark{}},
		{"Copilot", text("Info: /work/notes.txt"), acp.Mark{Kind: acp.MarkWhole}},
		{"qwen-code", text("Error: that is what the log says."), acp.Mark{}},
		{"codex", `{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}`, acp.Mark{Kind: acp.MarkFailed}},
		{"codex", `{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"active","activeFlags":[]}}}}`, acp.Mark{}},
		{"codex", `{"sessionUpdate":"session_info_update","_meta":{"codex":{"error":{"message":"Reconnecting... 1/5","additionalDetails":"High demand.","willRetry":true}}}}`,
			acp.Mark{Kind: acp.MarkRetry, Cause: "Reconnecting... 1/5 High demand."}},
		{"qwen-code", `{"sessionUpdate":"tool_call","rawInput":{"prompt":"look"},"_meta":{"toolName":"agent"}}`, acp.Mark{Kind: acp.MarkTasks}},
		{"qwen-code", `{"sessionUpdate":"tool_call","rawInput":{"prompt":"look","run_in_background":false},"_meta":{"toolName":"agent"}}`, acp.Mark{}},
		{"claude", `{"sessionUpdate":"tool_call","_meta":{"claudeCode":{"toolName":"CronCreate"}}}`, acp.Mark{Kind: acp.MarkTimer}},
	} {
		u := acp.Update{Kind: gjson.Get(c.update, "sessionUpdate").Str, Raw: c.update}
		if got := marksOf(acp.Implementation{Name: c.agent}).Annotate(u).Mark; got != c.want {
			t.Errorf("%s: %s is %+v, want %+v", c.agent, c.update, got, c.want)
		}
	}

	for message, want := range map[string]acp.Mark{
		`{"subtype":"api_retry","attempt":2,"max_retries":10,"error_status":429,"error":"rate_limit"}`: {Kind: acp.MarkRetry, Cause: "429 rate limit", Attempt: 2, Attempts: 10},
		`{"subtype":"background_tasks_changed","tasks":[{"task_id":"b1"}]}`:                            {Kind: acp.MarkTasks},
		`{"subtype":"background_tasks_changed","tasks":[]}`:                                            {Kind: acp.MarkNoTasks},
	} {
		if got := (marks{}).Notification("_claude/sdkMessage", `{"message":`+message+`}`); got != want {
			t.Errorf("%s is %+v, want %+v", message, got, want)
		}
	}

	for said, want := range map[string]string{"[MODE_UPDATE] plan": "plan", "[MODE_UPDATE] is how Gemini says it": "default"} {
		u := marks{}.Annotate(acp.Update{Kind: acp.UpdateMessage, Raw: text(said)})
		if got := (acp.State{Modes: acp.Menu{Current: "default"}}).After(u).Modes.Current; got != want {
			t.Errorf("after %q the mode is %q, want %q", said, got, want)
		}
	}
}
