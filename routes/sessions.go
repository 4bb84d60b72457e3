package routes

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

// maxPromptBytes leaves room for images.
const maxPromptBytes = 10 << 20

// sessions lets a client drive an agent directly, with no channel.
type sessions struct {
	open    *agent.Sessions
	streams *sse.Streams
}

// sessionHandler is given an open session that knows the caller.
type sessionHandler func(http.ResponseWriter, *http.Request, *agent.Session) error

func (s sessions) mount(r router) {
	r.handle("POST /session/{session}/prompt", s.in(prompt))
	r.handle("POST /session/{session}/cancel", s.in(cancelPrompt))
	r.handle("GET /session/{session}/events", s.in(s.events))
	r.handle("DELETE /session/{session}", s.in(closeSession))
	r.handle("POST /session/{session}/permission/{request}", s.in(func(w http.ResponseWriter, r *http.Request, one *agent.Session) error {
		return vote(w, r, one.Vote)
	}))
	r.behind(s.requireKnownClient).handle("POST /permission/{request}", func(w http.ResponseWriter, r *http.Request) error {
		return vote(w, r, s.open.Vote)
	})
}

func clientOf(r *http.Request) string { return r.Header.Get(api.HeaderClientID) }

func unknownClient() error {
	return api.Errorf(api.CodeInvalidClientID, "%s is not registered; send the clientId that came with the session, or none", api.HeaderClientID)
}

// requireKnownClient refuses a client ID that no open session gave out.
func (s sessions) requireKnownClient(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		client := clientOf(r)
		if client != "" && !slices.ContainsFunc(s.open.List(), func(one *agent.Session) bool { return one.Knows(client) }) {
			return unknownClient()
		}
		return next(w, r)
	}
}

func (s sessions) in(h sessionHandler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		one, err := s.open.Get(param(r, "session"))
		if err != nil {
			return sessionRefusal(r, err)
		}
		if client := clientOf(r); client != "" && !one.Knows(client) {
			return unknownClient()
		}
		return sessionRefusal(r, h(w, r, one))
	}
}

// sessionRefusal gives the runtime's errors their codes.
func sessionRefusal(r *http.Request, err error) error {
	_, fromAgent := errors.AsType[*acp.Problem](err)
	switch {
	case errors.Is(err, agent.ErrNotFound):
		id := param(r, "session")
		return &api.Error{Code: api.CodeSessionNotFound, SessionID: id, Message: "there is no such session open; load it, or create a new one"}
	case errors.Is(err, agent.ErrNotPending):
		return api.Errorf(api.CodePermissionNotFound, "%v; it was answered, or has expired", err)
	case errors.Is(err, agent.ErrInvalidOption):
		return api.Errorf(api.CodeInvalidOption, "%v; send one of its optionId values", err)
	case errors.Is(err, agent.ErrInvalidPrompt):
		return api.Errorf(api.CodeInvalidRequest, "%v", err)
	case errors.Is(err, agent.ErrTooManySessions):
		return api.Errorf(api.CodeSessionLimit, "%v", err)
	case errors.Is(err, agent.ErrQueueFull):
		return api.Errorf(api.CodePromptQueueFull, "%v", err)
	case errors.Is(err, agent.ErrDraining):
		return api.Errorf(api.CodeDraining, "%v; try again when it is back", err)
	case errors.Is(err, sessionlog.ErrTooManySubscribers):
		return api.Errorf(api.CodeTooManyStreams, "%v", err)
	case fromAgent:
		return api.Errorf(api.CodeAgentFailed, "%v", err)
	}
	return err
}

func prompt(w http.ResponseWriter, r *http.Request, one *agent.Session) error {
	var request struct {
		Prompt json.RawMessage `json:"prompt"`
	}
	if err := (body.Format{Code: api.CodeInvalidRequest, Limit: maxPromptBytes}).Read(w, r, &request); err != nil {
		return err
	}
	receipt, err := one.Prompt(request.Prompt)
	if err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, api.PromptAccepted{
		PromptID: receipt.PromptID, Cursor: api.Cursor{LastEventID: int64(receipt.LastEventID), EventEpoch: receipt.Epoch},
	})
}

func cancelPrompt(w http.ResponseWriter, _ *http.Request, one *agent.Session) error {
	one.Cancel()
	return noContent(w, nil)
}

func closeSession(w http.ResponseWriter, r *http.Request, one *agent.Session) error {
	return noContent(w, one.Close(clientOf(r)))
}

func vote(w http.ResponseWriter, r *http.Request, cast func(request string, outcome acp.Outcome, client string) error) error {
	format := body.Format{Code: api.CodeInvalidRequest, Example: `{"outcome":{"outcome":"selected","optionId":"ID"}}`}
	var request api.Vote
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	outcome := acp.Outcome(request.Outcome)
	if outcome.Outcome == api.OutcomeCancelled {
		outcome.OptionID = ""
	} else if outcome.Outcome != api.OutcomeSelected || outcome.OptionID == "" {
		return format.Refuse(`the outcome must be "cancelled", or "selected" with an optionId`)
	}
	if err := cast(param(r, "request"), outcome, clientOf(r)); err != nil {
		return sessionRefusal(r, err)
	}
	return reply(w, http.StatusOK, struct{}{})
}
