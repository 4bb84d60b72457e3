// Package chattools carries out what an agent asks of its chat through the chanfleet MCP
// server. Each call acts as the turn's sender, in the turn's chat, and under the rules of the
// matching command. Whatever it changes, the chat is shown.
package chattools

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// deliveryWait is how long an agent waits to hear that the platform took a message.
const deliveryWait = 20 * time.Second

// Schedules is the feature behind /loop. A turn.Refusal says why nothing was changed.
type Schedules interface {
	Add(command.Call, *agentpb.ChatCall_Schedule) (command.Reply, error)
	List(command.Call) (command.Reply, error)
	Cancel(call command.Call, id string) (command.Reply, error)
}

// Runner carries out one channel's calls.
type Runner struct {
	Env    env.Env
	Turns  *turn.Engine
	Outbox *outbox.Outbox
	// Admit is the gates' present verdict on a turn's sender.
	Admit     func(*turn.Request) (turn.Admission, error)
	Schedules Schedules
	// Remember keeps a note, and Attach adds a file to a message. Both refuse as Schedules does.
	Remember func(call command.Call, note string) (command.Reply, error)
	Attach   func(t *turn.Turn, key, path string, to *outbox.Message) error

	// flights joins a call that is seen again, after a broken stream, to its first run.
	flights singleflight.Group
}

// Watch takes the calls out of a turn's log.
func (r *Runner) Watch(t *turn.Turn, event *agentpb.Event) {
	if call := event.GetChatCall(); call != nil {
		r.Env.Routines.Go(func(ctx context.Context) {
			_, _, _ = r.flights.Do(call.GetId(), func() (any, error) {
				r.answer(ctx, t, call)
				return nil, nil
			})
		})
	}
}

func (r *Runner) answer(ctx context.Context, t *turn.Turn, call *agentpb.ChatCall) {
	text, err := r.run(ctx, t, call)
	if refusal, ok := errors.AsType[turn.Refusal](err); ok {
		text = string(refusal)
	} else if err != nil && ctx.Err() != nil {
		return // The next worker sees the call again.
	} else if err != nil {
		r.Env.Log.Error("a chat tool failed", "error", err)
		text = "That failed. The operator's log has the cause."
	}
	// A stopping worker still says what it has done, or the next would do it again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := r.Turns.Return(ctx, t, &agentpb.ChatResult{Call: call.GetId(), Text: text, Failed: err != nil}); err != nil {
		r.Env.Log.Warn("a chat tool's result did not reach the agent", "error", err)
	}
}

// run returns what the agent is told.
func (r *Runner) run(ctx context.Context, t *turn.Turn, call *agentpb.ChatCall) (string, error) {
	admission, err := r.Admit(t.Request)
	switch {
	case err != nil:
		return "", err
	case admission.Refusal != "":
		return "", turn.Refusal("The sender of this turn has lost access.")
	case r.Outbox.Full(t.Message.Reply.Chat):
		return "", turn.Refusal("Too many messages already wait to be delivered to this chat.")
	}
	key := store.Key("tool", call.GetId())
	if message := call.GetSendMessage(); message != nil {
		return r.send(ctx, key, t.Answer(message.GetText()))
	}
	if file := call.GetSendFile(); file != nil {
		message := t.Answer(file.GetCaption())
		if err := r.Attach(t, key, file.GetPath(), &message); err != nil {
			return "", err
		}
		return r.send(ctx, key, message)
	}
	as := command.Call{Language: r.Env.Language, Message: t.Message, Conversation: t.Conversation, Operator: admission.Operator, Key: key}
	if call.GetListSchedules() != nil {
		reply, err := r.Schedules.List(as)
		return reply.Text, err
	}
	reply, err := r.change(t, as, call)
	if err != nil {
		return "", err
	}
	if _, err := r.post(key, r.Outbox.Render(t.Answer(reply.Text, reply.Buttons...))); err != nil {
		return "", err
	}
	return "Done. The chat is shown: " + reply.Text, nil
}

// change makes a change that outlasts the turn.
func (r *Runner) change(t *turn.Turn, as command.Call, call *agentpb.ChatCall) (command.Reply, error) {
	switch {
	case t.Origin == turn.FromWebhook:
		return command.Reply{}, turn.Refusal("A webhook's task cannot change schedules or notes. Ask a person in the chat to.")
	case t.ReadOnly:
		return command.Reply{}, turn.Refusal("A side question cannot change schedules or notes.")
	case t.Message.Confidential:
		return command.Reply{}, turn.Refusal("Schedules and notes would show outside this confidential thread.")
	case call.GetSchedule() != nil:
		return r.Schedules.Add(as, call.GetSchedule())
	case call.GetCancelSchedule() != nil:
		return r.Schedules.Cancel(as, call.GetCancelSchedule().GetId())
	default:
		return r.Remember(as, call.GetRemember().GetNote())
	}
}

func (r *Runner) send(ctx context.Context, key string, message outbox.Message) (string, error) {
	const waiting = "It is stored, and will be delivered as soon as the platform takes it. Do not send it again."
	message.Verbatim = true
	reply := r.Outbox.Render(message)
	if reply.Empty() {
		return "", turn.Refusal("The text has nothing to show.")
	}
	if first, err := r.post(key, reply); !first || err != nil {
		return waiting, err
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryWait)
	defer cancel()
	switch err := reply.Outcome(ctx); {
	case err == nil:
		return "Sent.", nil
	case errors.Is(err, outbox.ErrWaiting):
		return waiting, nil
	default:
		return "", turn.Refusal("The platform refused it.")
	}
}

// post stores a call's message once, even if a worker died before it returned the call.
// All that the call wrote is then on disk.
func (r *Runner) post(key string, reply *outbox.Reply) (first bool, err error) {
	err = r.Env.DB.Write(func(tx *store.Tx) (err error) {
		if first, err = tx.FirstSight(r.Env.Channel, key); !first {
			return err
		}
		return r.Outbox.Post(tx, reply)
	})
	if err != nil {
		return false, err
	}
	return first, r.Env.DB.Sync()
}
