package routes

import (
	"cmp"
	"net/http"
	"slices"
	"sync"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/workspace/session"
)

// sessionOpener creates and loads sessions.
type sessionOpener struct {
	open     *session.Sessions
	settings snapshots

	mu sync.Mutex
	// specs has what each open session was opened with.
	specs map[*session.Session]session.Spec
}

func (s *sessionOpener) mount(r router) {
	r.handle("POST /session", s.create)
	r.handle("POST /session/{session}/load", s.load)
}

func (s *sessionOpener) create(w http.ResponseWriter, r *http.Request) error {
	spec, err := s.readSpec(w, r)
	if err != nil {
		return err
	}
	one, attached, err := s.open.Create(r.Context(), spec)
	if err != nil {
		return sessionRefusal(r, err)
	}
	joined, err := s.join(one, attached, spec)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, joined)
}

func (s *sessionOpener) load(w http.ResponseWriter, r *http.Request) error {
	spec, err := s.readSpec(w, r)
	if err != nil {
		return err
	}
	one, attached, err := s.open.Load(r.Context(), spec, param(r, "session"))
	if err != nil {
		return sessionRefusal(r, err)
	}
	joined, err := s.join(one, attached, spec)
	if err != nil {
		return err
	}
	loaded := api.LoadedSession{Session: joined, Cursor: api.Cursor{EventEpoch: one.Log.Epoch()}, HasActivePrompt: one.Active()}
	for _, event := range one.Log.After(0) {
		loaded.CompactedReplay = append(loaded.CompactedReplay, wireEvent(event))
		loaded.LastEventID = int64(event.ID)
	}
	return reply(w, http.StatusOK, loaded)
}

// join registers a client, unless the session is not what it asked for: one who
// wants "plan" must not be handed another's "yolo".
func (s *sessionOpener) join(one *session.Session, attached bool, asked session.Spec) (api.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !attached {
		specs := map[*session.Session]session.Spec{}
		for _, other := range s.open.List() {
			if spec, ok := s.specs[other]; ok {
				specs[other] = spec
			}
		}
		specs[one], s.specs = asked, specs
	}
	has := s.specs[one]
	mode := cmp.Or(has.ApprovalMode, config.ApprovalDefault)
	if asked.ApprovalMode != "" && asked.ApprovalMode != mode || asked.Model != "" && asked.Model != has.Model {
		return api.Session{}, api.Errorf(api.CodeSessionConflict,
			`the session is open with another approval mode or model; leave those out, or ask for "sessionScope":"thread"`)
	}
	return api.Session{SessionID: one.ID, WorkspaceCwd: one.Root, Attached: attached, ClientID: one.Join(), CreatedAt: one.CreatedAt.UTC()}, nil
}

func (s *sessionOpener) readSpec(w http.ResponseWriter, r *http.Request) (session.Spec, error) {
	format := body.Format{Code: api.CodeInvalidRequest, Example: `{"cwd":"/srv/repo","sessionScope":"thread"}`}
	var request api.SessionRequest
	if err := format.Read(w, r, &request); err != nil {
		return session.Spec{}, err
	}
	scope, mode := cmp.Or(request.SessionScope, api.ScopeSingle), config.ApprovalMode(request.ApprovalMode)
	if scope != api.ScopeSingle && scope != api.ScopeThread {
		return session.Spec{}, format.Refuse(`"sessionScope" must be "single" or "thread"`)
	}
	modes := []config.ApprovalMode{config.ApprovalPlan, config.ApprovalDefault, config.ApprovalAutoEdit, config.ApprovalAuto, config.ApprovalYolo}
	if mode != "" && !slices.Contains(modes, mode) {
		return session.Spec{}, format.Refuse(`"approvalMode" must be one of %q`, modes)
	}
	root, err := s.settings.root(request.Cwd)
	if err != nil {
		return session.Spec{}, err
	}
	agent, err := s.settings().Agent(root)
	if err != nil {
		return session.Spec{}, api.Errorf(api.CodeAgentFailed, "%v", err)
	}
	return session.Spec{Root: root, Agent: agent, ApprovalMode: mode, Model: request.ModelServiceID, Shared: scope == api.ScopeSingle}, nil
}
