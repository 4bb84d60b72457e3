package preset

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// marks implements acp.Dialect. A mark that no other agent would send by chance is read from any.
type marks struct {
	// prefixes is true for Copilot, which writes its notices into the answer.
	prefixes bool
}

func marksOf(agent acp.Implementation) acp.Dialect {
	return marks{prefixes: containsAny(agent.Name, "copilot")}
}

func (m marks) Annotate(u acp.Update) acp.Update {
	switch u.Kind {
	case acp.UpdateMessage:
		if mode, ok := announcedMode(u); ok {
			u.Kind, u.Raw = acp.UpdateMode, fmt.Sprintf(`{"sessionUpdate":%q,"currentModeId":%s}`, acp.UpdateMode, gjson.AppendJSONString(nil, mode))
		} else if strings.Contains(u.Raw, `"qwenDiscreteMessage":true`) {
			u.Mark.Kind = acp.MarkWhole
		} else if m.prefixes {
			u.Mark = copilotNotice(u.Content().Text)
		}
	case acp.UpdateTool, acp.UpdateToolChange:
		u.Mark.Kind = backgroundCall(gjson.Parse(u.Raw))
	case acp.UpdateInfo:
		u.Mark = codexStatus(gjson.Get(u.Raw, "_meta.codex"))
	case acp.UpdateUsage:
		// Claude names the cause of a turn in its last report.
		if gjson.Get(u.Raw, "_meta._claude/origin").Exists() {
			u.Mark.Kind = acp.MarkDone
		}
	}
	return u
}

// announcedMode reads the text in which Gemini says that its mode has changed.
func announcedMode(u acp.Update) (string, bool) {
	const prefix = "[MODE_UPDATE] "
	if !strings.Contains(u.Raw, prefix) {
		return "", false
	}
	mode, ok := strings.CutPrefix(u.Content().Text, prefix)
	return mode, ok && mode != "" && !strings.ContainsAny(mode, " \n")
}

// copilotNotice relies on a notice being one chunk, where the model's words are many.
func copilotNotice(text string) acp.Mark {
	if cause, ok := strings.CutPrefix(text, "Info: "); ok && containsAny(cause, "retrying") {
		return acp.Mark{Kind: acp.MarkRetry, Cause: cause}
	} else if ok && cause != "" {
		return acp.Mark{Kind: acp.MarkWhole}
	}
	if cause, ok := strings.CutPrefix(text, "Error: "); ok && strings.Contains(cause, " ") {
		return acp.Mark{Kind: acp.MarkErrorText}
	}
	return acp.Mark{}
}

func codexStatus(meta gjson.Result) acp.Mark {
	switch failure := meta.Get("error"); {
	case failure.Get("willRetry").Bool():
		return acp.Mark{Kind: acp.MarkRetry, Cause: strings.TrimSpace(failure.Get("message").Str + " " + failure.Get("additionalDetails").Str)}
	case meta.Get("threadStatus.type").Str == "systemError":
		return acp.Mark{Kind: acp.MarkFailed}
	}
	return acp.Mark{}
}

// backgroundCall recognises a tool call whose work outlasts the turn.
func backgroundCall(call gjson.Result) acp.MarkKind {
	input, meta := call.Get("rawInput"), call.Get("_meta")
	background := input.Get("run_in_background")
	switch name := meta.Get("toolName").Str + meta.Get("claudeCode.toolName").Str; {
	case name == "cron_create", name == "loop_wakeup", name == "CronCreate", name == "ScheduleWakeup":
		return acp.MarkTimer
	case background.Bool(), input.Get("is_background").Bool(), input.Get("mode").Str == "async", input.Get("mode").Str == "background":
		return acp.MarkTasks
	case name == "agent" && input.Get("prompt").Exists() && !background.Exists(): // That is Qwen's default.
		return acp.MarkTasks
	}
	return acp.Unmarked
}

func (marks) Notification(method, params string) acp.Mark {
	switch method {
	case "_qwencode/end_turn":
		return acp.Mark{Kind: acp.MarkDone}
	case "_claude/sdkMessage":
		return claudeMessage(gjson.Get(params, "message"))
	}
	return acp.Mark{}
}

func claudeMessage(message gjson.Result) acp.Mark {
	switch message.Get("subtype").Str {
	case "api_retry":
		cause := message.Get("error_status").String() + " " + strings.ReplaceAll(message.Get("error").Str, "_", " ")
		return acp.Mark{
			Kind: acp.MarkRetry, Cause: strings.TrimSpace(cause),
			Attempt: int(message.Get("attempt").Int()), Attempts: int(message.Get("max_retries").Int()),
		}
	case "background_tasks_changed":
		if message.Get("tasks.#").Int() > 0 {
			return acp.Mark{Kind: acp.MarkTasks}
		}
		return acp.Mark{Kind: acp.MarkNoTasks}
	}
	return acp.Mark{}
}
