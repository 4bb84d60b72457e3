package agent

import (
	"encoding/json"
	"strings"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/eventlog"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
)

// The types of a session's events. Each event's Data is what the HTTP API sends as "data".
const (
	EventUpdate             = "session_update"
	EventPermissionRequest  = "permission_request"
	EventPermissionResolved = "permission_resolved"
	EventPromptCancelled    = "prompt_cancelled"
	EventTurnComplete       = "turn_complete"
	EventTurnError          = "turn_error"
	EventClosed             = "session_closed"
)

// eventData has the fields of all events.
type eventData struct {
	SessionID  string          `json:"sessionId,omitempty"`
	PromptID   string          `json:"promptId,omitempty"`
	Update     json.RawMessage `json:"update,omitempty"`
	RequestID  string          `json:"requestId,omitempty"`
	ToolCall   json.RawMessage `json:"toolCall,omitempty"`
	Options    []acp.Option    `json:"options,omitzero"`
	Outcome    acp.Outcome     `json:"outcome,omitzero"`
	Voter      string          `json:"voterClientId,omitempty"`
	StopReason string          `json:"stopReason,omitempty"`
	Message    string          `json:"message,omitempty"`
	Code       string          `json:"code,omitempty"`
	closed
}

// closed is why a session ended.
type closed struct {
	Reason   string `json:"reason,omitempty"`
	ClosedBy string `json:"closedBy,omitempty"`
}

// journal writes a session's events. It records a turn, and listens between turns.
type journal struct {
	log     *eventlog.Log
	secrets *redact.Set
	session string
	prompt  string
}

func (j journal) during(promptID string) journal {
	j.prompt = promptID
	return j
}

func (j journal) write(kind string, data eventData) {
	if kind != EventPermissionResolved {
		data.SessionID = j.session
	}
	j.log.Append(kind, j.prompt, encode(data))
}

// masked returns an agent's JSON without secrets. One that is no string, such as a
// number, cannot be masked in place, so there is nothing to show.
func (j journal) masked(raw string) json.RawMessage {
	text := j.secrets.String(raw)
	if text != raw && !json.Valid([]byte(text)) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(strings.ToValidUTF8(text, "\uFFFD"))
}

func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // Its raw parts were checked when they were read.
	return encoded
}

// prompted shows a prompt to the session's other readers.
func (j journal) prompted(blocks []json.RawMessage) {
	for _, block := range blocks {
		j.write(EventUpdate, eventData{Update: encode(struct {
			Kind    string          `json:"sessionUpdate"`
			Content json.RawMessage `json:"content"`
		}{acp.UpdateUserMessage, block})})
	}
}

func (j journal) Update(u acp.Update) { j.update(u) }

// Permission cancels a request that is made outside a turn.
func (j journal) Permission(_ acp.Permission, answer func(acp.Option)) { answer(acp.Option{}) }

func (j journal) update(u acp.Update) {
	if u.Raw != "" {
		j.write(EventUpdate, eventData{Update: j.masked(u.Raw)})
	}
}

func (j journal) tool(acp.Tool, bool) {}

func (j journal) Asked(r interaction.Request) {
	j.write(EventPermissionRequest, eventData{RequestID: r.ID, ToolCall: j.masked(string(r.Raw.ToolCall)), Options: r.Raw.Options})
}

func (j journal) Settled(r interaction.Request, s interaction.Settlement) {
	if s.Asked {
		j.write(EventPermissionResolved, eventData{RequestID: r.ID, Outcome: s.Option.Outcome(), Voter: s.Voter})
	}
}

func (j journal) cancelling() { j.write(EventPromptCancelled, eventData{PromptID: j.prompt}) }

func (j journal) end(result *agentpb.Result) {
	data := eventData{PromptID: j.prompt, StopReason: result.GetStopReason()}
	switch {
	case result.GetFailure() != nil:
		data.Message, data.Code = result.GetFailure().GetMessage(), errorCode(result.GetFailure().GetKind())
		j.write(EventTurnError, data)
		return
	case result.GetCancelled() != agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED:
		data.StopReason = acp.StopCancelled
	}
	j.write(EventTurnComplete, data)
}

func errorCode(kind agentpb.FailureKind) string {
	switch kind {
	case agentpb.FailureKind_FAILURE_KIND_UNSPECIFIED, agentpb.FailureKind_FAILURE_KIND_SESSION_NOT_LOADED:
		return "agent_error"
	case agentpb.FailureKind_FAILURE_KIND_SESSION_LOST:
		return "session_lost"
	default:
		return "agent_died"
	}
}

func (j journal) close(why closed) {
	j.write(EventClosed, eventData{closed: why})
	j.log.Close()
}
