package routes

import (
	"cmp"
	"net/http"
	"slices"
	"sync"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// sessionOpener creates and loads sessions.
type sessionOpener struct {
	open     *agent.Sessions
	settings snapshots

	// opening is held for reading from before a session is opened until it is in specs.
	opening sync.RWMutex

	mu sync.Mutex
	// specs has what each open session was opened with.
	specs map[*agent.Session]agent.Spec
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
	_, joined, err := s.join(spec, func() (*agent.Session, bool, error) { return s.open.Create(r.Context(), spec) })
	if err != nil {
		return sessionRefusal(r, err)
	}
	return reply(w, http.StatusOK, joined)
}

func (s *sessionOpener) load(w http.ResponseWriter, r *http.Request) error {
	spec, err := s.readSpec(w, r)
	if err != nil {
		return err
	}
	one, joined, err := s.join(spec, func() (*agent.Session, bool, error) { return s.open.Load(r.Context(), spec, param(r, "session")) })
	if err != nil {
		return sessionRefusal(r, err)
	}
	loaded := api.LoadedSession{Session: joined, Cursor: api.Cursor{EventEpoch: one.Log.Epoch()}, HasActivePrompt: one.Active()}
	for _, event := range one.Log.After(0) {
		loaded.CompactedReplay = append(loaded.CompactedReplay, wireEvent(event))
		loaded.LastEventID = int64(event.ID)
	}
	return reply(w, http.StatusOK, loaded)
}

// join opens a session and registers a client, unless the session is not what it
// asked for: one who wants "plan" must not be handed another's "yolo".
func (s *sessionOpener) join(asked agent.Spec, open func() (one *agent.Session, attached bool, err error)) (*agent.Session, api.Session, error) {
	s.opening.RLock()
	one, attached, err := open()
	if err == nil && !attached {
		s.note(one, asked)
	}
	s.opening.RUnlock()
	if err != nil {
		return nil, api.Session{}, err
	}
	has, noted := s.specOf(one)
	if !noted {
		s.opening.Lock() // Whoever opened it is about to note it.
		has, _ = s.specOf(one)
		s.opening.Unlock()
	}
	mode := cmp.Or(has.ApprovalMode, config.ApprovalDefault)
	if asked.ApprovalMode != "" && asked.ApprovalMode != mode || asked.Model != "" && asked.Model != has.Model {
		return nil, api.Session{}, api.Errorf(api.CodeSessionConflict,
			`the session is open with another approval mode or model; leave those out, or ask for "sessionScope":"thread"`)
	}
	return one, api.Session{SessionID: one.ID, WorkspaceCwd: one.Root, Attached: attached, ClientID: one.Join(), CreatedAt: one.CreatedAt.UTC()}, nil
}

// note also forgets the sessions that have closed.
func (s *sessionOpener) note(one *agent.Session, spec agent.Spec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	specs := map[*agent.Session]agent.Spec{one: spec}
	for _, other := range s.open.List() {
		if known, ok := s.specs[other]; ok {
			specs[other] = known
		}
	}
	s.specs = specs
}

func (s *sessionOpener) specOf(one *agent.Session) (agent.Spec, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec, ok := s.specs[one]
	return spec, ok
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
