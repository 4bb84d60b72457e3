package server

import (
	"context"
	"encoding/json"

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
}

// Input is a tool's arguments.
type Input struct {
	Command string `json:"command"`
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
