package interaction

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// questions is the form of an agent that asks through a permission request. The answers go
// beside the approval, as text by the question's index.
func (p permission) questions(list []gjson.Result) *form {
	f := &form{}
	for _, item := range list {
		q := &agentpb.Question{Text: text(item.Get("question")), Multiple: item.Get("multiSelect").Bool(), Input: agentpb.Input_INPUT_TEXT}
		for _, option := range item.Get("options").Array() {
			q.Choices = append(q.Choices, &agentpb.Choice{Label: text(option.Get("label")), Description: text(option.Get("description"))})
		}
		f.fields = append(f.fields, &field{question: q})
	}
	f.result = func(ending action) (json.RawMessage, error) {
		var verdict struct {
			acp.Verdict
			Answers map[string]string `json:"answers,omitempty"`
		}
		var option acp.Option
		if ending != cancel {
			option = p.once(ending == accept)
		}
		if verdict.Outcome = option.Outcome(); ending == accept {
			verdict.Answers = f.answerTexts()
		}
		return json.Marshal(verdict)
	}
	return f
}

func (f *form) answerTexts() map[string]string {
	answers := map[string]string{}
	for i, field := range f.fields {
		var labels []string
		for _, choice := range field.picked {
			labels = append(labels, field.question.GetChoices()[choice].GetLabel())
		}
		if field.answered() {
			answers[strconv.Itoa(i)] = strings.Join(labels, ", ") + field.text
		}
	}
	return answers
}
