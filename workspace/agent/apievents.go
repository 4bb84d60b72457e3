package agent

import (
	"encoding/json"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

// The types of the HTTP API's session events.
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

// Event returns the type and the data that the HTTP API sends for an entry of the
// session's feed. The type is empty for one that it leaves out.
func (s *Session) Event(e sessionlog.Entry) (kind string, encoded json.RawMessage) {
	data := eventData{SessionID: s.ID}
	if e.Kind != sessionlog.Update {
		_ = json.Unmarshal([]byte(e.Raw), &data) // A request, a verdict and a closing have the event's own fields.
	}
	switch asked := e.Event.GetInteraction(); e.Kind {
	case sessionlog.Update:
		if e.Raw == "" {
			return "", nil
		}
		kind, data.Update = EventUpdate, json.RawMessage(e.Raw)
	case sessionlog.Asked:
		kind, data.RequestID = EventPermissionRequest, asked.GetId()
	case sessionlog.Settled:
		kind, data.SessionID, data.RequestID, data.Voter = EventPermissionResolved, "", asked.GetId(), asked.GetOutcome().GetWho()
	case sessionlog.Cancelling:
		kind, data.PromptID = EventPromptCancelled, e.Turn
	case sessionlog.Ended:
		kind, data.PromptID, data.StopReason = EventTurnComplete, e.Turn, e.Result.GetStopReason()
		if failure := e.Result.GetFailure(); failure != nil {
			kind, data.Message, data.Code = EventTurnError, failure.GetMessage(), errorCode(failure.GetKind())
		} else if e.Result.GetCancelled() != agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED {
			data.StopReason = acp.StopCancelled
		}
	case sessionlog.Closed:
		kind = EventClosed
	}
	return kind, encode(data)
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

func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // Its raw parts were checked when they were read.
	return encoded
}
