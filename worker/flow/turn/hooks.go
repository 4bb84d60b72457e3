package turn

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Hooks are where features take part in a turn.
type Hooks struct {
	// Admit says whether a request's sender may talk now. It is asked before a turn
	// starts, asks or answers.
	Admit func(*Request) (Admission, error)
	// Revocable means that access can end with no new worker, so that Admit is also
	// asked while a turn runs.
	Revocable bool
	// Brief returns what to tell a session that has had the briefing with that digest.
	Brief func(t *Turn, had string) Brief
	// Prepare runs in order before a new turn's session is opened, and may wait.
	// A passing fault of the store repeats the hook, so it must leave the draft as it was.
	// Any other error fails the turn; its chat sees only a Refusal's text.
	Prepare []Preparer
	// Charge counts the work that skips Prepare, and may be repeated. After an error, a steering
	// message waits for a turn of its own. After a Refusal, a turn that the agent has begun
	// is the last of its background work.
	Charge []func(*Turn) error
	// Resume sees each turn that an earlier worker started, before any new one.
	Resume []func(*Turn)
	// Watch sees the lifecycle events.
	Watch []Watcher
	// Events see the turn's log, in order. After a reload they see it again from its beginning.
	Events []func(*Turn, *agentpb.Event)
	// Answer may change or add to the answer before it is stored.
	Answer []func(*Turn, *outbox.Message)
	// Store runs in the transaction that stores a turn's ending, answered or not.
	Store []func(*store.Tx, *Turn) error
}

func (h *Hooks) charge(t *Turn) error {
	for _, charge := range h.Charge {
		if err := charge(t); err != nil {
			return err
		}
	}
	return nil
}

// Admission is a sender's standing at the gates.
type Admission struct {
	// Refusal is empty if they are let in.
	Refusal  string
	Operator bool
}

// Preparer adds to a draft, or refuses its turn.
type Preparer func(context.Context, *Turn, *Draft) error

// Watcher takes a turn's events in order, one at a time.
type Watcher func(*Turn, chat.Event)

// Brief is a session's briefing.
type Brief struct {
	Text string
	// Digest is kept with the session once the agent has had the prompt.
	Digest string
}

// Draft is a prompt in the making.
type Draft struct {
	// Before and After are blocks around the messages' text.
	Before, After []string
	Images        []*agentpb.Image
	// Commit runs in the transaction that marks the turn as started.
	Commit []func(*store.Tx) error
}

// Refusal is a reason not to run a turn, in Markdown for its chat.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Over reports whether an event is its turn's last.
func Over(event chat.Event) bool {
	return event.Type == chat.Completed || event.Type == chat.Cancelled || event.Type == chat.Failed
}

// emit lets through one Started, then nothing after the first ending.
func (e *Engine) emit(t *Turn, event chat.Event) {
	t.events.Lock()
	defer t.events.Unlock()
	if t.ended || t.started && event.Type == chat.Started {
		return
	}
	t.started, t.ended = true, Over(event)
	event.Channel, event.Chat, event.Message, event.Turn = e.env.Channel, t.Message.Reply.Chat, t.Message.ID, t.ID
	event.Session = t.currentCall().GetSession().GetId()
	e.trace(t, event)
	for _, watch := range e.hooks.Watch {
		e.recoverPanic(func() { watch(t, event) })
	}
}

// recoverPanic keeps a panic from ending the worker, and reports whether there was none.
func (e *Engine) recoverPanic(hook func()) (ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			e.env.Log.Error("a lifecycle hook panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	hook()
	return true
}

func (e *Engine) trace(t *Turn, event chat.Event) {
	switch event.Type {
	case chat.Started:
		if !t.Resumed {
			for _, message := range t.Messages() {
				e.env.Trace(message, trail.Started, "")
			}
		}
	case chat.ToolCall:
		// Titles can quote what the user wrote, which the trail must not hold.
		e.env.Trace(&t.Message, trail.Tool, event.Tool.Kind+" "+event.Tool.Status)
	case chat.Cancelled:
		e.env.Trace(&t.Message, trail.Cancelled, string(event.Reason))
	case chat.Failed:
		e.env.Trace(&t.Message, trail.Failed, event.Error)
	case chat.Completed:
		e.env.Trace(&t.Message, trail.Completed, "")
	case chat.TextChunk:
	}
}

// cancelled is the event for a reason. Stopping a channel or the daemon is an operator's command.
func cancelled(reason agentpb.CancelReason) chat.Event {
	event := chat.Event{Type: chat.Cancelled, Reason: chat.ByCommand}
	switch reason {
	case agentpb.CancelReason_CANCEL_REASON_CLEAR:
		event.Reason = chat.ByClear
	case agentpb.CancelReason_CANCEL_REASON_STEER:
		event.Reason = chat.BySteer
	case agentpb.CancelReason_CANCEL_REASON_TIMEOUT:
		event.Reason = chat.ByTimeout
	default:
	}
	return event
}
