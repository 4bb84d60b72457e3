package flow

import (
	"slices"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/activity"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
)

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
