// Package interaction holds what an agent waits for a person to answer. Each kind is
// a Request; a turn's Pending is the one place where it waits, whoever answers.
package interaction

import (
	"cmp"
	"context"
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

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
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
	// Describe returns a new value on each call. It has the costly parts, such as diffs,
	// only if a person is asked.
	Describe(asked bool) *agentpb.Interaction
	// Decided returns the choice, if nobody needs to be asked.
	Decided() (choice string, ok bool)
	// Resolve gives an outcome its final choice, and returns the result for the agent.
	// With no choice it is a no. It fails only for an answer that it cannot take. With no
	// result it has more to ask, and Describe returns that.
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
	switch {
	case call.Method == acp.MethodPermission:
		return parsePermission(call.Params, c)
	case call.Method == acp.MethodElicit && !c.Policy.PermissionsOnly:
		return parseElicitation(call.Params)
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
	early  []*early
	closed bool
	// edits is the answer that allowed the rest of the turn's edits, if one did.
	edits *agentpb.Outcome
}

type waiting struct {
	Request
	id   string
	call acp.Request
	// shown is as the log has it, so masked.
	shown    *agentpb.Interaction
	deadline *time.Timer
	// unwatch stops waiting for the agent to withdraw it.
	unwatch func() bool
}

// NewPending returns the set of a turn. What is not answered within timeout is refused.
func NewPending(turn string, ids *IDs, timeout time.Duration, log *sessionlog.Span) *Pending {
	return &Pending{turn: turn, ids: ids, timeout: timeout, log: log}
}

// Add takes an agent's request, and sees to it that it is answered once.
func (p *Pending) Add(call acp.Request, c Context) {
	request, err := Parse(call, c)
	if err != nil {
		call.Reply(nil, err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		Withdraw(call)
		return
	}
	if r, ok := request.(permission); ok && preset.InputFollows(r.tool, r.options) && len(p.early) < maxPending {
		p.holdLocked(r, call)
		return
	}
	p.admitLocked(request, call)
}

// admitLocked decides a request, or puts it to a person.
func (p *Pending) admitLocked(request Request, call acp.Request) {
	// None of these outcomes can be refused: each has the request's own choice, or none.
	w := &waiting{Request: request, id: p.ids.next(), call: call}
	switch choice, decided := request.Decided(); {
	case decided:
		_ = p.settleLocked(w, &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_POLICY, Choice: choice})
	case p.editsCoverLocked(w):
		_ = p.settleLocked(w, proto.CloneOf(p.edits))
	case len(p.open) == maxPending:
		_ = p.settleLocked(w, &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_POLICY})
	default:
		p.askLocked(w)
	}
}

func (p *Pending) editsCoverLocked(w *waiting) bool {
	return p.edits != nil && slices.Contains(w.Describe(false).GetChoices(), bridge.AllowEdits)
}

// askLocked puts a request to a person.
func (p *Pending) askLocked(w *waiting) {
	end := func(by agentpb.SettledBy) func() {
		return func() { _ = p.Answer(w.id, &agentpb.Outcome{By: by}) } // An answer may have won.
	}
	w.shown = w.Describe(true)
	w.shown.Id, w.shown.Turn = w.id, p.turn
	w.deadline = time.AfterFunc(p.timeout, end(agentpb.SettledBy_SETTLED_BY_TIMEOUT))
	w.unwatch = context.AfterFunc(cmp.Or(w.call.Context, context.Background()), end(agentpb.SettledBy_SETTLED_BY_WITHDRAWN))
	p.open = append(p.open, w)
	p.log.Add(sessionlog.Entry{Kind: sessionlog.Asked, Event: event(w.shown), Raw: w.call.Params})
}

// Answer settles an interaction, or fails with ErrNotPending or ErrInvalidOption.
func (p *Pending) Answer(id string, outcome *agentpb.Outcome) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.open, func(w *waiting) bool { return w.id == id })
	if i < 0 {
		return ErrNotPending
	}
	if err := p.settleLocked(p.open[i], proto.CloneOf(outcome)); err != nil || outcome.GetChoice() != bridge.AllowEdits {
		return err
	}
	p.edits = &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_GRANT, Choice: bridge.AllowEdits, Who: outcome.GetWho(), WhoName: outcome.GetWhoName()}
	for _, w := range slices.Clone(p.open) {
		if p.editsCoverLocked(w) {
			_ = p.settleLocked(w, proto.CloneOf(p.edits)) // It has that choice.
		}
	}
	return nil
}

// settleLocked logs the outcome before the agent can act on it.
func (p *Pending) settleLocked(w *waiting, outcome *agentpb.Outcome) error {
	settled := proto.CloneOf(w.shown)
	if w.shown == nil {
		settled = w.Describe(false)
	}
	result, err := w.Resolve(outcome)
	if err != nil {
		return err
	}
	settled.Id, settled.Turn, settled.Outcome = w.id, p.turn, outcome
	entry := sessionlog.Entry{Event: event(settled)}
	if w.shown != nil {
		w.deadline.Stop()
		w.unwatch()
		p.open = slices.DeleteFunc(p.open, func(other *waiting) bool { return other == w })
		entry.Kind, entry.Raw = sessionlog.Settled, string(result)
	}
	p.log.Add(entry)
	if result == nil {
		p.askLocked(&waiting{Request: w.Request, id: p.ids.next(), call: w.call})
	} else {
		w.call.Reply(result, nil)
	}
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
	for len(p.open) > 0 {
		_ = p.settleLocked(p.open[0], &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_TURN_END}) // Having no choice is always valid.
	}
	for _, e := range p.early {
		e.timer.Stop()
		Withdraw(e.call)
	}
	p.early, p.closed = nil, true
}
