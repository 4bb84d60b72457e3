package agent

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

// Session is a session of the HTTP API. Its methods are safe for concurrent use.
// One with no prompt and no reader closes itself when it has been idle for long.
type Session struct {
	ID        string
	Root      string
	CreatedAt time.Time
	// State is the agent's modes and models as the session was opened.
	State acp.State
	// Spec is what it was opened with.
	Spec Spec
	// Log has the session's recent entries, which Event translates.
	Log *sessionlog.Feed

	sessions *Sessions
	setup    setup
	session  *session

	mu      sync.Mutex
	clients []string
	active  *turn
	queue   []queuedPrompt
	idle    *time.Timer
	closed  bool
}

type queuedPrompt struct {
	id     string
	blocks []json.RawMessage
}

func newSession(ss *Sessions, spec Spec, id string) *Session {
	s := &Session{
		ID: id, Root: spec.Root, CreatedAt: time.Now(), Spec: spec, sessions: ss,
		setup: setup{
			ref:    pool.Ref{Target: pool.NewTarget(spec.Root, spec.Agent), Dir: spec.Root, ID: id},
			policy: interaction.Policy{Mode: spec.ApprovalMode, Home: ss.engine.config.Home, Dir: spec.Root, PermissionsOnly: true},
			model:  spec.Model,
		},
	}
	s.session = ss.engine.sessions.get(s.setup.ref)
	s.Log = s.session.log.Follow()
	return s
}

// Join registers a new client, and returns its ID.
func (s *Session) Join() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := "client_" + rand.Text()
	s.clients = append(s.clients[max(0, len(s.clients)+1-maxClients):], id)
	return id
}

// Knows reports whether Join returned that ID.
func (s *Session) Knows(client string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.clients, client)
}

// Receipt says that a prompt was queued.
type Receipt struct {
	PromptID string
	// LastEventID is below the ID of each of the prompt's events.
	LastEventID uint64
	Epoch       string
}

// Prompt queues a JSON array of ACP content blocks. Prompts run one at a time, in
// order, and each ends with EventTurnComplete or EventTurnError.
func (s *Session) Prompt(prompt json.RawMessage) (Receipt, error) {
	var blocks []json.RawMessage
	if json.Unmarshal(prompt, &blocks) != nil || len(blocks) == 0 || slices.ContainsFunc(blocks, isNoBlock) {
		return Receipt{}, ErrInvalidPrompt
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return Receipt{}, ErrNotFound
	case s.sessions.draining.Load():
		return Receipt{}, ErrDraining
	case len(s.queue) >= MaxQueuedPrompts:
		return Receipt{}, ErrQueueFull
	}
	_, last := s.Log.Bounds()
	receipt := Receipt{PromptID: rand.Text(), LastEventID: last, Epoch: s.Log.Epoch()}
	s.queue = append(s.queue, queuedPrompt{receipt.PromptID, blocks})
	if s.active == nil {
		s.advanceLocked()
	}
	return receipt, nil
}

func isNoBlock(raw json.RawMessage) bool {
	var block struct{ Type string }
	return json.Unmarshal(raw, &block) != nil || block.Type == ""
}

// advanceLocked starts the next prompt, if there is one.
func (s *Session) advanceLocked() {
	s.active = nil
	if len(s.queue) == 0 {
		if !s.closed {
			s.idle.Reset(s.sessions.engine.config.Timings.Idle)
		}
		return
	}
	next := s.queue[0]
	s.queue = slices.Delete(s.queue, 0, 1)
	for _, block := range next.blocks { // The session's other readers see the prompt too.
		s.session.log.Add(sessionlog.Entry{Turn: next.id, Raw: `{"sessionUpdate":"` + acp.UpdateUserMessage + `","content":` + string(block) + "}"})
	}
	t := s.sessions.engine.newTurn(turnSpec{
		setup:  s.setup,
		info:   TurnInfo{ID: next.id, Owner: s.Root},
		prompt: func(acp.Capabilities) json.RawMessage { return encode(next.blocks) },
	})
	s.active = t
	go func() {
		t.run()
		t.log.Release()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.advanceLocked()
	}()
}

func (s *Session) current() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active
}

// Active reports whether a prompt is running.
func (s *Session) Active() bool {
	t := s.current()
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.ended
}

// Cancel cancels the running prompt, if there is one. Queued ones go on.
func (s *Session) Cancel() {
	if t := s.current(); t != nil {
		t.cancel(agentpb.CancelReason_CANCEL_REASON_COMMAND)
	}
}

// Vote settles a permission request, or fails with ErrNotPending or ErrInvalidOption.
func (s *Session) Vote(requestID string, outcome acp.Outcome, client string) error {
	if t := s.current(); t != nil {
		answer := &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_ANSWER, Who: client}
		if outcome.OptionID != "" {
			answer.Choice = interaction.AgentOption(outcome.OptionID)
		}
		return t.pending.Answer(requestID, answer)
	}
	return ErrNotPending
}

// Close cancels the session's prompts and ends its log, or fails with ErrNotFound
// if it was closed already. The agent keeps the history, for Load.
func (s *Session) Close(client string) error {
	if !s.close(closed{Reason: "client_close", ClosedBy: client}) {
		return ErrNotFound
	}
	return nil
}

func (s *Session) close(why closed) bool {
	s.mu.Lock()
	already, queued := s.closed, s.queue
	s.closed, s.queue = true, nil
	s.idle.Stop()
	s.mu.Unlock()
	if already {
		return false
	}
	s.Cancel()
	for _, prompt := range queued {
		s.session.log.Add(sessionlog.Entry{
			Kind: sessionlog.Ended, Turn: prompt.id, Result: &agentpb.Result{Cancelled: agentpb.CancelReason_CANCEL_REASON_COMMAND},
		})
	}
	s.sessions.engine.pool.Forget(s.Root, s.ID)
	s.Log.Close(string(encode(why)))
	s.sessions.remove(s)
	return true
}

// watchIdle must be called before anyone else has the session.
func (s *Session) watchIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	period := s.sessions.engine.config.Timings.Idle
	s.idle = time.AfterFunc(period, func() {
		s.mu.Lock()
		inUse := !s.closed && (s.active != nil || s.Log.Subscribers() > 0)
		if inUse {
			s.idle.Reset(period)
		}
		s.mu.Unlock()
		if !inUse {
			s.close(closed{Reason: "idle_timeout"})
		}
	})
}
