package acp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

// Open creates a session that works in dir. An agent that cannot reach the servers is not told of them.
func (a *Agent) Open(ctx context.Context, dir string, servers ...MCPServer) (id string, state State, err error) {
	answer, err := a.enter(ctx, MethodNew, "", dir, servers)
	if id = own(answer.Get("sessionId")); err == nil && id == "" {
		err = errors.New("it gave the session no ID")
	}
	return id, ParseState(answer), a.explain(err)
}

// Restore brings a session back. The agent may replay its history as updates
// before this returns; it is spared that, if it can be, unless replay is set.
func (a *Agent) Restore(ctx context.Context, id, dir string, replay bool, servers ...MCPServer) (State, error) {
	lost := NewProblem(Lost, lang.M("The agent %s no longer has this conversation.", a.profile.Name), "")
	if !a.Capabilities.Restores() {
		return State{}, lost
	}
	method := MethodResume
	if a.Capabilities.Load && (replay || a.Capabilities.Session.Resume == nil) {
		method = MethodLoad
	}
	answer, err := a.enter(ctx, method, id, dir, servers)
	err = a.explain(err)
	switch problem, _ := errors.AsType[*Problem](err); {
	case Is(err, Unloaded):
		lost.Detail = err.Error()
		return State{}, lost
	case Is(err, Refused):
		problem.Kind = NotLoaded
	}
	return ParseState(answer), err
}

func (a *Agent) enter(ctx context.Context, method, id, dir string, servers []MCPServer) (gjson.Result, error) {
	if servers == nil || !a.Capabilities.MCP.HTTP {
		servers = []MCPServer{}
	}
	var answer json.RawMessage
	err := a.conn.Call(ctx, method, SessionParams{SessionID: id, Cwd: dir, MCPServers: servers, Meta: a.profile.SessionMeta(a.Info)}, &answer)
	return gjson.ParseBytes(answer), err
}

// Leave has the agent free a session and end its background work, if it can. The history stays.
func (a *Agent) Leave(ctx context.Context, id string) {
	method := MethodClose
	if a.Capabilities.Session.Close == nil {
		method = a.profile.CloseMethod(a.Info)
	}
	if method == "" || a.conn.Call(ctx, method, SessionParams{SessionID: id}, nil) != nil {
		a.kept.Store(true)
	}
}

// KeepsSessions reports whether the agent may still have a session that it was to leave.
func (a *Agent) KeepsSessions() bool { return a.kept.Load() }

// SetMode chooses from a session's menu of modes.
func (a *Agent) SetMode(ctx context.Context, id string, menu Menu, mode string) error {
	return a.set(ctx, menu, mode, MethodSetMode, SessionParams{SessionID: id, ModeID: mode})
}

// SetModel chooses from a session's menu of models.
func (a *Agent) SetModel(ctx context.Context, id string, menu Menu, model string) error {
	return a.set(ctx, menu, model, MethodSetModel, SessionParams{SessionID: id, ModelID: model})
}

func (a *Agent) set(ctx context.Context, menu Menu, value, method string, params SessionParams) error {
	if menu.option != "" {
		method, params = MethodSetOption, SessionParams{SessionID: params.SessionID, ConfigID: menu.option, Value: value}
	}
	return a.explain(a.conn.Call(ctx, method, params, nil))
}

// Prompt starts a turn with an array of content blocks, and does not block. The
// channel gets one answer, for Stopped. With an error, nothing was sent.
func (a *Agent) Prompt(id string, blocks json.RawMessage) (<-chan jsonrpc.Response, error) {
	return a.conn.Start(MethodPrompt, SessionParams{SessionID: id, Prompt: blocks})
}

// Stopped reads the answer to a prompt.
func (a *Agent) Stopped(answer jsonrpc.Response) (Stop, error) {
	var stop Stop
	err := answer.Decode(&stop)
	return stop, a.explain(err)
}

// Steer adds a message to a session's running turn, and reports whether the agent took it.
// One that does not is left as it was: it is told to begin no turn for the message.
func (a *Agent) Steer(ctx context.Context, id string, blocks json.RawMessage) (bool, error) {
	if !a.Meta.Steering.Supported {
		return false, nil
	}
	var answer Steering
	params := SessionParams{SessionID: id, Prompt: blocks, Meta: json.RawMessage(`{"steering":{"idleBehavior":"promptRequired"}}`)}
	err := a.conn.Call(ctx, MethodSteer, params, &answer)
	return answer.Outcome == Injected, a.explain(err)
}

// Cancel asks the agent to end a session's turn, and does not block. The turn is
// over only when its prompt is answered.
func (a *Agent) Cancel(id string) { a.conn.Notify(MethodCancel, SessionParams{SessionID: id}) }
