package preset

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// Questions returns the questions that Qwen sends as a permission request for that call.
func Questions(call gjson.Result) []gjson.Result {
	if call.Get("_meta.qwenInteractionKind").Str != "user_question" {
		return nil
	}
	if questions := call.Get("_meta.qwenQuestions"); questions.IsArray() {
		return questions.Array()
	}
	return call.Get("rawInput.questions").Array()
}

// OwnAnswerTo returns the name of the form's field to which this one adds a typed answer,
// or "". Codex marks such a field, and Claude names it after the other.
func OwnAnswerTo(name string, schema gjson.Result) string {
	if codex := schema.Get("_meta.codex"); codex.Get("role").Str == "user_note" {
		return codex.Get("questionId").Str
	}
	if question, ok := strings.CutSuffix(name, "_custom"); ok && schema.Get("type").Str == "string" {
		return question
	}
	return ""
}

// MeansOwnAnswer recognises the choice that Codex wants beside a typed answer.
func MeansOwnAnswer(choice gjson.Result) bool {
	return strings.Contains(choice.Get("description").Str, "in the note field")
}

// AsksAsync reports whether Codex goes on, and may end its turn, without the form's answer.
func AsksAsync(form gjson.Result) bool { return form.Get("_meta.codex.delivery").Str == "async" }

// Plan returns the plan that a call puts up for approval: its text or, from Gemini, its file.
func Plan(tool acp.Tool, call gjson.Result) (text, file string) {
	if tool.Command != "" || tool.Kind == "execute" {
		return "", ""
	}
	if file, ok := strings.CutPrefix(tool.Title, "Requesting plan approval for: "); ok && len(tool.Arguments) == 0 {
		return "", file
	}
	if tool.Kind == "switch_mode" || call.Get("_meta.toolName").Str == "exit_plan_mode" {
		for _, argument := range tool.Arguments {
			if argument.Name == "plan" {
				return argument.Value, ""
			}
		}
	}
	return "", ""
}

// PlanMode returns the ID of the mode in which an agent only plans, or "".
func PlanMode(modes acp.Menu) string { return modeByID(modes, "plan") }

// InputFollows recognises a request of OpenCode's that has overtaken its call's input. That
// comes with the update by which the call begins, and only there is a command's folder or an
// MCP tool's arguments.
func InputFollows(tool acp.Tool, options []acp.Option) bool {
	return !tool.Begun && slices.EqualFunc(options, []string{"once", "always", "reject"}, func(o acp.Option, id string) bool { return o.ID == id })
}

// RunsIn reports whether a command that comes with no input, as Gemini's do, runs in dir.
// Its title is then the command, and its prose is about the folder.
func RunsIn(tool acp.Tool, dir string) bool {
	return strings.HasPrefix(tool.Description, "[current working directory "+dir+"]")
}
