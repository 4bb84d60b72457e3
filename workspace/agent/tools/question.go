package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

type question struct {
	Question string   `json:"question"`
	Options  []string `json:"options,omitempty" jsonschema:"Short answers to offer as buttons"`
	// Attempt makes each repeat differ, since agents stop a model that repeats a call exactly.
	Attempt int `json:"attempt,omitempty" jsonschema:"Only when told to"`
}

// asked is a question that has been put to the chat.
type asked struct {
	settled chan struct{}
	answer  string
	err     error
}

// do raises the question as the form that an agent would send, so that it is shown, answered
// and timed out like any other. A person can take longer than an agent waits for a tool, so
// the question outlasts the call, and a repeat waits for the same one.
func (q question) do(ctx context.Context, t Turn) (string, error) {
	if strings.TrimSpace(q.Question) == "" {
		return "", errors.New("the question is empty")
	}
	form, err := q.form()
	if err != nil {
		return "", err
	}
	a, isNew, err := t.Calls.ask(q.Question)
	if err != nil {
		return "", err
	}
	if isNew && !t.Ask(acp.Request{Method: "elicitation/create", Params: form, Context: context.WithoutCancel(ctx), Reply: a.settle}) {
		a.settle(nil, errEnded)
	}
	select {
	case <-a.settled:
		t.Calls.forget(q.Question)
		return a.answer, a.err
	case <-time.After(patience):
		return fmt.Sprintf("No answer yet. The question stays open while this turn runs. "+
			"To go on waiting, call this tool with the same question and attempt=%d.", max(q.Attempt, 1)+1), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// form is the question as the parameters of an elicitation.
func (q question) form() (string, error) {
	type field struct {
		Type string   `json:"type"`
		Enum []string `json:"enum,omitempty"`
	}
	type schema struct {
		Type       string           `json:"type"`
		Properties map[string]field `json:"properties"`
	}
	fields := map[string]field{"answer": {"string", q.Options}}
	if len(q.Options) > 0 {
		fields["answer_custom"] = field{Type: "string"} // The person may know better than the options.
	}
	form, err := json.Marshal(struct {
		Mode    string `json:"mode"`
		Message string `json:"message"`
		Schema  schema `json:"requestedSchema"`
	}{"form", q.Question, schema{"object", fields}})
	return string(form), err
}

func (a *asked) settle(result json.RawMessage, err error) {
	defer close(a.settled)
	switch action := gjson.GetBytes(result, "action").Str; {
	case err != nil:
		a.err = err
	case action == "accept":
		a.answer = "The user answered: " + cmp.Or(gjson.GetBytes(result, "content.answer_custom").Str, gjson.GetBytes(result, "content.answer").Str)
	default:
		a.answer = "The user gave no answer. Do not ask again; go on without it, or say what you need."
	}
}

// ask returns the open question with that text, or else a new one.
func (c *Calls) ask(text string) (a *asked, isNew bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a := c.questions[text]; a != nil {
		return a, false, nil
	}
	if err := c.countLocked(); err != nil {
		return nil, false, err
	}
	if c.questions == nil {
		c.questions = map[string]*asked{}
	}
	c.questions[text] = &asked{settled: make(chan struct{})}
	return c.questions[text], true, nil
}

func (c *Calls) forget(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.questions, text)
}
