package flow

import (
	"slices"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/activity"
	"github.com/chanfleet/chanfleet/worker/feature/identity"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
)

func publisher(resident identity.Resident, publish func(chat.Event)) turn.Watcher {
	return func(_ *turn.Turn, event chat.Event) { publish(resident.Stamp(event)) }
}

// observer calls the adapter's lifecycle hook, if it has one.
func observer(s env.Env, resident identity.Resident, adapter chat.Adapter) turn.Watcher {
	hook, ok := adapter.(chat.Observer)
	return func(_ *turn.Turn, event chat.Event) {
		if !ok {
			return
		}
		if err := hook.OnTaskLifecycle(masked(s, resident.Stamp(event))); err != nil {
			s.Log.Warn("the lifecycle hook failed", "event", event.Type, "error", err)
		}
	}
}

func masked(s env.Env, event chat.Event) chat.Event {
	event.Chunk, event.Tool.Title = s.Secrets.String(event.Chunk), s.Secrets.String(event.Tool.Title)
	return event
}

// admitter puts a stored request through the present gates. A webhook's task was let
// in by its secret instead.
func admitter(gates *gate.Gate) func(*turn.Request) (turn.Admission, error) {
	return func(r *turn.Request) (turn.Admission, error) {
		if r.Origin == turn.FromWebhook {
			return turn.Admission{}, nil
		}
		refusal, err := gates.Refusal(&r.Message)
		return turn.Admission{Refusal: refusal, Operator: gates.Operator(r.Message.Sender.ID)}, err
	}
}

// feedViewer gives an adapter that draws the agent's work itself what it needs.
func feedViewer(adapter chat.Adapter, hooks *turn.Hooks, lister activity.Lister) {
	viewer, ok := adapter.(chat.Viewer)
	if !ok {
		return
	}
	viewer.SetOverview(lister.Overview)
	tracker := activity.NewTracker(lister.Env, viewer)
	hooks.Watch = append(hooks.Watch, tracker.Watch)
	hooks.Events = slices.Insert(hooks.Events, 0, tracker.Record)
}
