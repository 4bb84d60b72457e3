package turn

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Turn is one prompt and its answer.
type Turn struct {
	ID string
	// Request is that of its latest message, which the answer is addressed to.
	*Request
	// Resumed is true if an earlier worker started it.
	Resumed bool
	// Result is the daemon's, for the Answer and Store hooks. It is nil if there was none.
	Result *agentpb.Result
	// Outcome is for a Watcher of Completed or Failed.
	Outcome Outcome

	inputs []*input
	// afterSteer is set if it follows a turn that the agent had begun, and that was cancelled for it.
	afterSteer *interruption
	// wasJoined is true once the agent has taken a further message. After one that it has
	// not, passedOver keeps later ones from overtaking; only the goroutine that steers uses it.
	wasJoined  atomic.Bool
	passedOver bool
	// stored is set just before its reply can go out, which is before its queue is free.
	stored atomic.Bool
	// ctx ends when someone cancels the turn, and when the worker stops.
	ctx       context.Context
	cancelCtx context.CancelFunc

	// events orders the lifecycle events and guards the two fields below it.
	events         sync.Mutex
	started, ended bool

	mu     sync.Mutex // guards the rest
	call   *agentpb.Turn
	reason agentpb.CancelReason
	text   strings.Builder
	// narration is the length of the text before the last tool call.
	narration int
	steered   bool
	outputs   []*agentpb.Output
	cleanups  []func()
	// committed is true from just before the first started mark.
	committed bool
}

// Outcome tells apart how a turn's run ended and what became of its reply.
type Outcome struct {
	Run      chat.EventType
	Delivery Delivery
}

// Delivery is what became of a turn's reply at first.
type Delivery string

// The first outcomes of a reply.
const (
	Delivered Delivery = "delivered"
	Waiting   Delivery = "waiting"
	Refused   Delivery = "refused"
)

// NewID returns a random ID that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

func newTurn(ctx context.Context, id string, inputs []*input) *Turn {
	t := &Turn{ID: id, Request: &inputs[len(inputs)-1].Request, inputs: inputs}
	t.ctx, t.cancelCtx = context.WithCancel(ctx)
	return t
}

// Messages lists what the turn answers, oldest first.
func (t *Turn) Messages() []*chat.Envelope {
	messages := make([]*chat.Envelope, len(t.inputs))
	for i, in := range t.inputs {
		messages[i] = &in.Message
	}
	return messages
}

// Key stays the same, unlike ID, if the turn is put back in its queue and comes up
// again. A retry has a new one.
func (t *Turn) Key() string { return strconv.FormatInt(t.inputs[0].id, 10) }

// SessionID is the agent's own; empty before the turn has started.
func (t *Turn) SessionID() string { return t.currentCall().GetSession().GetId() }

// Text is the answer so far.
func (t *Turn) Text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Narration is the beginning of Text that came before the last tool call.
func (t *Turn) Narration() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()[:t.narration]
}

// Defer runs cleanup once the agent is done with the turn, however it ends.
func (t *Turn) Defer(cleanup func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, cleanup)
}

func (t *Turn) cleanUp() {
	t.cancelCtx()
	t.mu.Lock()
	cleanups := t.cleanups
	t.mu.Unlock()
	for _, cleanup := range cleanups {
		cleanup()
	}
}

// Cancel asks the turn to end, and reports whether it is the first to ask.
func (t *Turn) Cancel(reason agentpb.CancelReason) bool {
	t.mu.Lock()
	first := t.reason == agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED
	if first {
		t.reason = reason
	}
	t.mu.Unlock()
	t.cancelCtx()
	return first
}

func (t *Turn) cancelReason() agentpb.CancelReason {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reason
}

// commit is the last chance to withdraw the turn before it is marked as started.
func (t *Turn) commit() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.committed = true
	return t.ctx.Err()
}

// withdraw leaves a turn that has not started to the next worker.
func (t *Turn) withdraw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.committed && !t.Resumed && t.Unprompted == nil {
		t.cancelCtx()
	}
}

// currentCall is what the daemon is being sent; nil before the turn has started.
func (t *Turn) currentCall() *agentpb.Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.call
}

func (t *Turn) setCall(call *agentpb.Turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.call, t.outputs, t.narration, t.steered = call, nil, 0, false
	t.text.Reset()
}

// record keeps what an event adds to the answer.
func (t *Turn) record(event *agentpb.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.WriteString(event.GetText().GetText())
	t.steered = t.steered || event.GetSteered() != nil
	// After a further message, what came before a call may be the answer to the first.
	if !t.steered && (event.GetTool().GetBegins() || event.GetInteraction().GetTool() != nil) {
		t.narration = t.text.Len()
	}
	if output := event.GetOutput(); output != nil {
		t.outputs = append(t.outputs, output)
	}
}

// Outputs are the images and links to files in the answer so far.
func (t *Turn) Outputs() []*agentpb.Output {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outputs
}
