package server

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

// Session is the way to the client, for one session.
type Session struct {
	ID   string
	Conn *jsonrpc.Conn
}

// Tool is a tool call, or a change to one.
type Tool struct {
	Update    string     `json:"sessionUpdate,omitempty"`
	ID        string     `json:"toolCallId"`
	Title     string     `json:"title,omitempty"`
	Kind      string     `json:"kind,omitempty"`
	Status    string     `json:"status,omitempty"`
	Input     Input      `json:"rawInput,omitzero"`
	Locations []Location `json:"locations,omitempty"`
	Content   []Diff     `json:"content,omitempty"`
}

// Input is a tool's arguments.
type Input struct {
	Command string `json:"command,omitempty"`
	Plan    string `json:"plan,omitempty"`
}

// Diff is a change to a file. Its Type is "diff".
type Diff struct {
	Type string `json:"type"`
	Path string `json:"path"`
	Old  string `json:"oldText"`
	New  string `json:"newText"`
}

// Todo is an entry of a todo list.
type Todo struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

// Location is a file that a tool touches.
type Location struct {
	Path string `json:"path"`
}

// Update sends an update of any kind.
func (s Session) Update(update any) {
	s.Conn.Notify(acp.MethodUpdate, struct {
		Session string `json:"sessionId"`
		Update  any    `json:"update"`
	}{s.ID, update})
}

// Show sends a piece of the answer.
func (s Session) Show(content acp.Block) {
	s.Update(struct {
		Kind    string    `json:"sessionUpdate"`
		Content acp.Block `json:"content"`
	}{acp.UpdateMessage, content})
}

// Say sends a piece of the answer's text.
func (s Session) Say(text string) { s.Show(acp.Text(text)) }

// Todos replaces the todo list.
func (s Session) Todos(list []Todo) {
	s.Update(struct {
		Kind    string `json:"sessionUpdate"`
		Entries []Todo `json:"entries"`
	}{acp.UpdatePlan, list})
}

// Begin announces a tool call.
func (s Session) Begin(tool Tool) {
	tool.Update, tool.Status = acp.UpdateTool, "pending"
	s.Update(tool)
}

// Finish ends a tool call.
func (s Session) Finish(id string, succeeded bool) {
	status := "failed"
	if succeeded {
		status = "completed"
	}
	s.Update(Tool{Update: acp.UpdateToolChange, ID: id, Status: status})
}

// Ask returns the option that the client chose, or the zero Option if it cancelled.
func (s Session) Ask(ctx context.Context, tool Tool, options ...acp.Option) (acp.Option, error) {
	call, err := json.Marshal(tool)
	if err != nil {
		return acp.Option{}, err
	}
	var verdict acp.Verdict
	err = s.Conn.Call(ctx, acp.MethodPermission, acp.Permission{SessionID: s.ID, ToolCall: call, Options: options}, &verdict)
	for _, option := range options {
		if option.Outcome() == verdict.Outcome {
			return option, err
		}
	}
	return acp.Option{}, err
}

// Choose asks a question, and returns the choice, or "" if there was none.
func (s Session) Choose(ctx context.Context, question string, choices ...string) (string, error) {
	options, err := json.Marshal(choices)
	if err != nil {
		return "", err
	}
	form := struct {
		Session string          `json:"sessionId"`
		Mode    string          `json:"mode"`
		Message string          `json:"message"`
		Schema  json.RawMessage `json:"requestedSchema"`
	}{s.ID, "form", question, fmt.Appendf(nil, `{"type":"object","properties":{"answer":{"type":"string","enum":%s}},"required":["answer"]}`, options)}
	var result struct {
		Content struct {
			Answer string `json:"answer"`
		} `json:"content"`
	}
	err = s.Conn.Call(ctx, acp.MethodElicit, form, &result)
	return result.Content.Answer, err
}
