// Package interaction holds what an agent waits for a person to answer. Each kind is
// a Request; a turn's Pending is the one place where it waits, whoever answers.
package interaction

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

// The errors of an answer.
var (
	ErrNotPending    = errors.New("the permission request is not pending")
	ErrInvalidOption = errors.New("the permission request has no such option")
)

// maxPending bounds a turn's open interactions. Further ones are refused.
const maxPending = 64

// Request is one kind of interaction.
type Request interface {
	// Describe returns what a person is shown, as a new value on each call.
	Describe() *agentpb.Interaction
	// Decided returns the choice, if nobody needs to be asked.
	Decided() (choice string, ok bool)
	// Resolve gives an outcome its final choice, and returns the result for the agent.
	// With no choice it is a no. It fails only for a choice that it does not have.
	Resolve(*agentpb.Outcome) (json.RawMessage, error)
}

// Context is what a request is read against.
type Context struct {
	Policy Policy
	Modes  acp.Menu
	// Tool returns all that is known of a call, after a change to it.
	Tool func(change acp.Tool) acp.Tool
}

// Parse reads an agent's request. It fails with jsonrpc.Error.
func Parse(call acp.Request, c Context) (Request, error) {
	if call.Method == acp.MethodPermission {
		return parsePermission(call.Params, c)
	}
	return nil, jsonrpc.ErrUnknownMethod
}

// Withdraw answers a request that no turn is there to take.
func Withdraw(call acp.Request) {
	request, err := Parse(call, Context{Tool: func(tool acp.Tool) acp.Tool { return tool }})
	var result json.RawMessage
	if err == nil {
		result, err = request.Resolve(&agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_TURN_END})
	}
	call.Reply(result, err)
}

// IDs hands out interaction IDs, none of them twice. It is safe for concurrent use.
type IDs struct{ last atomic.Uint64 }

// idSpace is 36 to the power of 6.
const idSpace = 2176782336

// NewIDs starts at random, so that a button from before a restart matches nothing.
func NewIDs() *IDs {
	ids := &IDs{}
	ids.last.Store(rand.Uint64N(idSpace))
	return ids
}

func (ids *IDs) next() string {
	const stride = 1345325473 // Shares no factor with idSpace, so it visits every value.
	return fmt.Sprintf("%06s", strconv.FormatUint(ids.last.Add(stride)%idSpace, 36))
}

// Pending holds one turn's interactions, and records them in its log. It is safe for
// concurrent use.
type Pending struct {
	turn    string
	ids     *IDs
	timeout time.Duration
	log     *sessionlog.Span

	mu     sync.Mutex
	open   []*waiting
	closed bool
}

type waiting struct {
	Request
	id   string
	call acp.Request
	// shown is as the log has it, so masked.
	shown    *agentpb.Interaction
	deadline *time.Timer
}

// NewPending returns the set of a turn. What is not answered within timeout is refused.
func NewPending(turn string, ids *IDs, timeout time.Duration, log *sessionlog.Span) *Pending {
	return &Pending{turn: turn, ids: ids, timeout: timeout, log: log}
}

// Add takes an agent's request, and sees to it that it is answered once.
func (p *Pending) Add(call acp.Request, c Context) {
	request, err := Parse(call, c)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || p.closed {
		Withdraw(call)
		return
	}
	w := &waiting{Request: request, id: p.ids.next(), call: call}
	if choice, decided := request.Decided(); decided || len(p.open) == maxPending {
		_ = p.settleLocked(w, &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_POLICY, Choice: choice}) // It is the request's own choice.
		return
	}
	w.shown = request.Describe()
	w.shown.Id, w.shown.Turn = w.id, p.turn
	w.deadline = time.AfterFunc(p.timeout, func() {
		_ = p.Answer(w.id, &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_TIMEOUT}) // An answer may have won.
	})
	p.open = append(p.open, w)
	p.log.Add(sessionlog.Entry{Kind: sessionlog.Asked, Event: event(w.shown), Raw: call.Params})
}

// Answer settles an interaction, or fails with ErrNotPending or ErrInvalidOption.
func (p *Pending) Answer(id string, outcome *agentpb.Outcome) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.open, func(w *waiting) bool { return w.id == id })
	if i < 0 {
		return ErrNotPending
	}
	if err := p.settleLocked(p.open[i], proto.CloneOf(outcome)); err != nil {
		return err
	}
	p.open = slices.Delete(p.open, i, i+1)
	return nil
}

// settleLocked logs the outcome before the agent can act on it.
func (p *Pending) settleLocked(w *waiting, outcome *agentpb.Outcome) error {
	result, err := w.Resolve(outcome)
	if err != nil {
		return err
	}
	settled := w.Describe()
	settled.Id, settled.Turn, settled.Outcome = w.id, p.turn, outcome
	entry := sessionlog.Entry{Event: event(settled)}
	if w.shown != nil {
		w.deadline.Stop()
		entry.Kind, entry.Raw = sessionlog.Settled, string(result)
	}
	p.log.Add(entry)
	w.call.Reply(result, nil)
	return nil
}

func event(i *agentpb.Interaction) *agentpb.Event {
	return &agentpb.Event{Kind: &agentpb.Event_Interaction{Interaction: i}}
}

// List returns the open interactions, oldest first. They must not be changed.
func (p *Pending) List() (open []*agentpb.Interaction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.open {
		open = append(open, w.shown)
	}
	return open
}

// Close withdraws the open interactions, and all later ones.
func (p *Pending) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.open {
		_ = p.settleLocked(w, &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_TURN_END}) // Having no choice is always valid.
	}
	p.open, p.closed = nil, true
}
