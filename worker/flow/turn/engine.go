// Package turn runs a channel's conversations: it queues stored requests,
// applies the dispatch mode, and takes each turn from its prompt to a stored
// reply, whichever worker started it.
package turn

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// How many requests may wait before Room refuses more.
const (
	MaxWaiting        = 100
	MaxChannelWaiting = 20_000
)

// Engine owns one channel's queues. Nothing waits or does I/O under its lock, so
// a cancellation always gets through.
type Engine struct {
	env      env.Env
	agents   agentpb.AgentsClient
	bootID   string
	outbox   *outbox.Outbox
	routes   conversation.Routes
	hooks    *Hooks
	releases releaser

	mu      sync.Mutex
	queues  map[string]*queue // only conversations with something to do
	waiting int
	// running counts turns until their replies are posted. A drain waits for none.
	running  int
	finished routines.Signal
	draining bool
}

type queue struct {
	active  *Turn
	waiting []*input
	steered *interruption
	// offered is closed once the latest steering message has been offered to its turn.
	offered chan struct{}
	timer   *time.Timer
}

// running is the active turn, unless its chat may have the answer already.
func (q *queue) running() *Turn {
	if q.active == nil || q.active.stored.Load() {
		return nil
	}
	return q.active
}

// New returns an engine. Features need the engine and the engine needs their
// hooks, so those may be filled in until Recover.
func New(s env.Env, agents agentpb.AgentsClient, bootID string, out *outbox.Outbox, hooks *Hooks) *Engine {
	return &Engine{
		env: s, agents: agents, bootID: bootID, outbox: out, routes: conversation.Routes(s.Channel), hooks: hooks,
		releases: releaser{env: s, agents: agents},
		queues:   map[string]*queue{},
	}
}

// Submit stores requests, which join their conversations when tx commits. It is
// the one way to a turn.
func (e *Engine) Submit(tx *store.Tx, requests ...Request) error {
	inputs := make([]*input, len(requests))
	for i, request := range requests {
		inputs[i] = &input{Request: request, id: e.env.DB.NextID(), received: time.Now()}
		if err := insert(tx, e.env.Channel, inputs[i]); err != nil {
			return err
		}
	}
	tx.OnCommit(func() {
		for _, in := range inputs {
			e.env.Trace(&in.Message, trail.Queued, string(in.Origin))
		}
		e.enqueue(inputs, true)
	})
	return nil
}

// SubmitOnce is Submit for a request that may come again under its key.
func (e *Engine) SubmitOnce(key string, request Request) error {
	return e.env.WriteRetrying(func(tx *store.Tx) error {
		if first, err := tx.FirstSight(e.env.Channel, key); !first {
			return err
		}
		return e.Submit(tx, request)
	})
}

// enqueue adds all inputs before it starts any, so that a batch does not steer itself.
func (e *Engine) enqueue(inputs []*input, steer bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.enqueueLocked(inputs, steer)
}

func (e *Engine) enqueueLocked(inputs []*input, steer bool) {
	e.waiting += len(inputs)
	for _, in := range inputs {
		q := e.queueLocked(in.queueKey())
		q.waiting = append(q.waiting, in)
		if steer && q.active != nil && !e.draining && steers(&in.Request, q.active.Request) {
			e.steerLocked(q, in)
		}
	}
	for _, in := range inputs {
		e.advanceLocked(in.queueKey())
	}
}

func (e *Engine) queueLocked(key string) *queue {
	q := e.queues[key]
	if q == nil {
		q = &queue{}
		e.queues[key] = q
	}
	return q
}

// advanceLocked starts a conversation's next turn if it is due.
func (e *Engine) advanceLocked(key string) {
	q := e.queues[key]
	// An unprompted turn runs already, and a drain must collect what it says.
	if q == nil || q.active != nil || e.draining && !strings.HasSuffix(key, unpromptedQueue) {
		return
	}
	if q.timer != nil {
		q.timer.Stop()
	}
	if len(q.waiting) == 0 {
		delete(e.queues, key)
		return
	}
	count, due := nextTurn(q.waiting)
	if early := time.Until(due); early > 0 {
		q.timer = e.env.Routines.After(early, func(context.Context) {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.advanceLocked(key)
		})
		return
	}
	t := newTurn(e.env.Routines.Context(), q.waiting[0].turnID(), q.waiting[:count:count])
	t.afterSteer, q.steered = q.steered, nil
	q.waiting = q.waiting[count:]
	e.waiting -= count
	e.launchLocked(q, &run{Engine: e, turn: t})
}

func (e *Engine) launchLocked(q *queue, r *run) {
	q.active = r.turn
	e.running++
	e.env.Routines.Go(r.run)
}

// finishTurn frees a conversation for its next turn. Inputs that the agent never saw
// go back to the front.
func (e *Engine) finishTurn(t *Turn, unseen []*input, steered *interruption) {
	e.mu.Lock()
	defer e.mu.Unlock()
	q := e.queues[t.queueKey()]
	q.active, q.steered = nil, steered
	if len(unseen) > 0 {
		q.waiting = append(unseen, q.waiting...)
		e.waiting += len(unseen)
	}
	e.advanceLocked(t.queueKey())
	e.running--
	e.finished.Notify()
}

// Room is how many more requests a conversation takes.
func (e *Engine) Room(c conversation.Conversation) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	room := MaxWaiting
	if q := e.queues[c.Key]; q != nil {
		room -= len(q.waiting)
	}
	return min(room, MaxChannelWaiting-e.waiting)
}

// State returns a conversation's running turn, or nil, and how many requests wait.
func (e *Engine) State(c conversation.Conversation) (active *Turn, waiting int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if q := e.queues[c.Key]; q != nil {
		active, waiting = q.running(), len(q.waiting)
	}
	if q := e.queues[c.Key+unpromptedQueue]; q != nil && active == nil {
		active = q.running()
	}
	return active, waiting
}

// Active lists the running turns that match.
func (e *Engine) Active(match func(*Turn) bool) []*Turn {
	e.mu.Lock()
	defer e.mu.Unlock()
	var turns []*Turn
	for _, q := range e.queues {
		if q.active != nil && match(q.active) {
			turns = append(turns, q.active)
		}
	}
	return turns
}

// Count counts the running turns and the waiting requests that match.
func (e *Engine) Count(match func(*Request) bool) (running, waiting int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, q := range e.queues {
		if q.active != nil && match(q.active.Request) {
			running++
		}
		for _, in := range q.waiting {
			if match(&in.Request) {
				waiting++
			}
		}
	}
	return running, waiting
}

// Drain starts no further turn, and waits until the running ones have posted
// their replies. Requests are still stored, for the next start.
func (e *Engine) Drain(ctx context.Context) {
	e.mu.Lock()
	e.draining = true
	e.mu.Unlock()
	defer e.noteDrained()
	for _, t := range e.Active(func(*Turn) bool { return true }) {
		t.withdraw()
	}
	_ = e.finished.Until(ctx, func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.running == 0
	})
}

func (e *Engine) isDraining() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.draining
}
