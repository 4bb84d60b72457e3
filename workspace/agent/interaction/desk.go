package interaction

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// The errors of a vote.
var (
	ErrNotPending    = errors.New("the permission request is not pending")
	ErrInvalidOption = errors.New("the permission request has no such option")
)

// maxPending bounds a turn's open requests. Further ones are refused.
const maxPending = 64

// Settlement is how a request ended.
type Settlement struct {
	// Option is zero if the request was cancelled.
	Option acp.Option
	By     agentpb.SettledBy
	// Asked says whether the request had been put to anyone.
	Asked bool
	Voter string
}

// Observer hears of a desk's requests, in order. It must not block or call back.
type Observer interface {
	Asked(Request)
	Settled(Request, Settlement)
}

// IDs hands out request IDs, none of them twice. It is safe for concurrent use.
type IDs struct {
	mu   sync.Mutex
	last uint64
}

// idSpace is 36 to the power of 6.
const idSpace = 2176782336

// NewIDs starts at random, so that a button from before a restart matches nothing.
func NewIDs() *IDs { return &IDs{last: rand.Uint64N(idSpace)} }

func (ids *IDs) next() string {
	const stride = 1345325473 // Shares no factor with idSpace, so it visits every value.
	ids.mu.Lock()
	defer ids.mu.Unlock()
	ids.last = (ids.last + stride) % idSpace
	return fmt.Sprintf("%06s", strconv.FormatUint(ids.last, 36))
}

// Desk holds one turn's requests. It is safe for concurrent use.
type Desk struct {
	ids      *IDs
	patience time.Duration
	observer Observer

	mu      sync.Mutex
	policy  Policy
	pending []*pending
	closed  bool
}

type pending struct {
	Request
	answer   func(acp.Option)
	deadline *time.Timer
}

// NewDesk returns a desk at which a request with no answer within patience is refused.
func NewDesk(policy Policy, ids *IDs, patience time.Duration, observer Observer) *Desk {
	return &Desk{policy: policy, ids: ids, patience: patience, observer: observer}
}

// Submit gives a request its ID, and sees to it that answer is called once.
func (d *Desk) Submit(r Request, answer func(acp.Option)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		answer(acp.Option{})
		return
	}
	r.ID, r.Detail = d.ids.next(), d.policy.detail(r.Tool)
	ruling := d.policy.rule(r.Tool)
	if ruling == ask && len(d.pending) < maxPending {
		deadline := time.AfterFunc(d.patience, func() {
			_ = d.settle(r.ID, agentpb.SettledBy_SETTLED_BY_TIMEOUT, "", chooser(agentpb.Decision_DECISION_DENY)) // An answer may have won.
		})
		d.pending = append(d.pending, &pending{r, answer, deadline})
		d.observer.Asked(r)
		return
	}
	option := r.option(ruling == allow)
	d.observer.Settled(r, Settlement{Option: option, By: agentpb.SettledBy_SETTLED_BY_POLICY})
	answer(option)
}

// Decide answers a request, and reports whether it was pending.
func (d *Desk) Decide(id string, decision agentpb.Decision) bool {
	return d.settle(id, agentpb.SettledBy_SETTLED_BY_ANSWER, "", chooser(decision)) == nil
}

func chooser(decision agentpb.Decision) func(Request) (acp.Option, error) {
	return func(r Request) (acp.Option, error) { return r.option(decision == agentpb.Decision_DECISION_ALLOW), nil }
}

// Vote answers a request with one of the agent's own options, or cancels it.
func (d *Desk) Vote(id string, outcome acp.Outcome, voter string) error {
	return d.settle(id, agentpb.SettledBy_SETTLED_BY_ANSWER, voter, func(r Request) (acp.Option, error) {
		options := append(slices.Clone(r.Raw.Options), acp.Option{})
		if i := slices.IndexFunc(options, func(o acp.Option) bool { return o.Outcome() == outcome }); i >= 0 {
			return options[i], nil
		}
		return acp.Option{}, ErrInvalidOption
	})
}

func (d *Desk) settle(id string, by agentpb.SettledBy, voter string, choose func(Request) (acp.Option, error)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.pending, func(p *pending) bool { return p.ID == id })
	if i < 0 {
		return ErrNotPending
	}
	option, err := choose(d.pending[i].Request)
	if err != nil {
		return err
	}
	d.endLocked(d.pending[i], Settlement{Option: option, By: by, Voter: voter})
	d.pending = slices.Delete(d.pending, i, i+1)
	return nil
}

func (d *Desk) endLocked(p *pending, s Settlement) {
	p.deadline.Stop()
	s.Asked = true
	d.observer.Settled(p.Request, s)
	p.answer(s.Option)
}

// Waiting reports whether a request is pending.
func (d *Desk) Waiting() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.pending) > 0
}

// Adopt applies a changed approval mode to the requests still to come.
func (d *Desk) Adopt(mode config.ApprovalMode) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.policy.Mode = mode
}

// Close cancels the pending requests, and all later ones.
func (d *Desk) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.pending {
		d.endLocked(p, Settlement{By: agentpb.SettledBy_SETTLED_BY_TURN_END})
	}
	d.pending, d.closed = nil, true
}
