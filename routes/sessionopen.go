package routes

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// sessionOpener creates and loads sessions.
type sessionOpener struct {
	open     *agent.Sessions
	settings snapshots
}

func (s *sessionOpener) mount(r router) {
	r.handle("POST /session", s.create)
	r.handle("POST /session/{session}/load", s.load)
}

func (s *sessionOpener) create(w http.ResponseWriter, r *http.Request) error {
	_, joined, err := s.join(w, r, s.open.Create)
	return replyWith(w)(joined, err)
}

func (s *sessionOpener) load(w http.ResponseWriter, r *http.Request) error {
	one, joined, err := s.join(w, r, func(ctx context.Context, spec agent.Spec) (*agent.Session, bool, error) {
		return s.open.Load(ctx, spec, param(r, "session"))
	})
	if err != nil {
		return err
	}
	loaded := api.LoadedSession{Session: joined, Cursor: api.Cursor{EventEpoch: one.Log.Epoch()}, HasActivePrompt: one.Active()}
	if entries := one.Log.After(0); len(entries) > 0 {
		loaded.CompactedReplay, loaded.LastEventID = wireEvents(one, entries), int64(entries[len(entries)-1].ID)
	}
	return reply(w, http.StatusOK, loaded)
}

type openFunc func(context.Context, agent.Spec) (one *agent.Session, attached bool, err error)

// join opens a session and registers a client, unless the session is not what it
// asked for: one who wants "plan" must not be handed another's "yolo".
func (s *sessionOpener) join(w http.ResponseWriter, r *http.Request, open openFunc) (*agent.Session, api.Session, error) {
	asked, err := s.readSpec(w, r)
	if err != nil {
		return nil, api.Session{}, err
	}
	one, attached, err := open(r.Context(), asked)
	if err != nil {
		return nil, api.Session{}, sessionRefusal(r, err)
	}
	mode := cmp.Or(one.Spec.ApprovalMode, config.ApprovalDefault)
	if asked.ApprovalMode != "" && asked.ApprovalMode != mode || asked.Model != "" && asked.Model != one.Spec.Model {
		return nil, api.Session{}, api.Errorf(api.CodeSessionConflict,
			`the session is open with another approval mode or model; leave those out, or ask for "sessionScope":"thread"`)
	}
	return one, api.Session{SessionID: one.ID, WorkspaceCwd: one.Root, Attached: attached, ClientID: one.Join(), CreatedAt: one.CreatedAt.UTC()}, nil
}

func (s *sessionOpener) readSpec(w http.ResponseWriter, r *http.Request) (agent.Spec, error) {
	format := body.Format{Code: api.CodeInvalidRequest, Example: `{"cwd":"/srv/repo","sessionScope":"thread"}`}
	var request api.SessionRequest
	if err := format.Read(w, r, &request); err != nil {
		return agent.Spec{}, err
	}
	scope, mode := cmp.Or(request.SessionScope, api.ScopeSingle), config.ApprovalMode(request.ApprovalMode)
	if scope != api.ScopeSingle && scope != api.ScopeThread {
		return agent.Spec{}, format.Refuse(`"sessionScope" must be "single" or "thread"`)
	}
	modes := []config.ApprovalMode{config.ApprovalPlan, config.ApprovalDefault, config.ApprovalAutoEdit, config.ApprovalAuto, config.ApprovalYolo}
	if mode != "" && !slices.Contains(modes, mode) {
		return agent.Spec{}, format.Refuse(`"approvalMode" must be one of %q`, modes)
	}
	root, err := s.settings.root(request.Cwd)
	if err != nil {
		return agent.Spec{}, err
	}
	setting, err := s.settings().Agent(root)
	if err != nil {
		return agent.Spec{}, api.Errorf(api.CodeAgentFailed, "%v", err)
	}
	return agent.Spec{Root: root, Agent: setting, ApprovalMode: mode, Model: request.ModelServiceID, Shared: scope == api.ScopeSingle}, nil
}
