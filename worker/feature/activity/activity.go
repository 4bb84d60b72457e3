// Package activity tells a chat.Viewer what the agent does in each turn, and which
// tasks and commands its reader has.
package activity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
)

const (
	maxSteps = 100
	// maxText bounds a step's title, and its output.
	maxText = 4 << 10
)

// Tracker follows one channel's turns.
type Tracker struct {
	env    env.Env
	viewer chat.Viewer

	mu      sync.Mutex
	running map[string]*chat.Activity
}

// NewTracker returns a tracker that reports to viewer.
func NewTracker(s env.Env, viewer chat.Viewer) *Tracker {
	return &Tracker{env: s, viewer: viewer, running: map[string]*chat.Activity{}}
}

// Watch takes a lifecycle event.
func (k *Tracker) Watch(t *turn.Turn, event chat.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch activity := k.running[t.ID]; {
	case event.Type == chat.Started:
		activity = &chat.Activity{Turn: t.ID, Session: sessionOf(t, event)}
		for _, message := range t.Messages() {
			activity.Messages = append(activity.Messages, message.ID)
		}
		k.running[t.ID] = activity
		k.show(k.env.Routines.Context(), *activity)
	case activity != nil && turn.Over(event):
		delete(k.running, t.ID)
		activity.Ended, activity.Waiting, activity.Notice = event.Type, nil, ""
		activity.Session = cmp.Or(sessionOf(t, event), activity.Session)
		k.env.Routines.Go(func(ctx context.Context) { k.show(ctx, *activity) })
	}
}

// sessionOf is "" for a turn on the side, such as a schedule's, which shows in the chat's own session.
func sessionOf(t *turn.Turn, event chat.Event) string {
	if t.Origin != turn.FromChat {
		return ""
	}
	return event.Session
}

// Record takes an event of a turn's log.
func (k *Tracker) Record(t *turn.Turn, event *agentpb.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	activity := k.running[t.ID]
	if activity == nil {
		return
	}
	notice := ""
	if retry := event.GetRetry(); retry != nil {
		notice = strings.TrimSpace(k.env.T("The model has not answered. The agent is trying again.") + " " + tail(retry.GetCause()))
	}
	if apply(activity, event) || notice != activity.Notice {
		activity.Notice = notice
		k.show(k.env.Routines.Context(), *activity)
	}
}

func (k *Tracker) show(ctx context.Context, activity chat.Activity) {
	if err := k.viewer.ShowActivity(ctx, activity); err != nil && ctx.Err() == nil {
		k.env.Log.Warn("a turn's steps could not be shown", "error", err)
	}
}

// apply reports whether the event changed the activity. It replaces slices and never
// writes into them, since the viewer holds the earlier ones.
func apply(activity *chat.Activity, event *agentpb.Event) bool {
	switch kind := event.GetKind().(type) {
	case *agentpb.Event_Tool:
		applyTool(activity, kind.Tool)
	case *agentpb.Event_Plan:
		activity.Todos = nil
		for _, entry := range kind.Plan.GetEntries() {
			activity.Todos = append(activity.Todos, chat.Todo{Text: tail(entry.GetContent()), Status: entry.GetStatus()})
		}
	case *agentpb.Event_Interaction:
		id := kind.Interaction.GetId()
		activity.Waiting = slices.DeleteFunc(slices.Clone(activity.Waiting), func(other string) bool { return other == id })
		if kind.Interaction.GetOutcome() == nil {
			activity.Waiting = append(activity.Waiting, id)
		}
	default:
		return false
	}
	return true
}

func applyTool(activity *chat.Activity, tool *agentpb.Tool) {
	steps := slices.Clone(activity.Steps)
	i := slices.IndexFunc(steps, func(step chat.Step) bool { return step.ID == tool.GetId() })
	if i < 0 {
		if len(steps) == maxSteps {
			steps, activity.Earlier = steps[1:], activity.Earlier+1
		}
		i, steps = len(steps), append(steps, chat.Step{})
	}
	steps[i].Tool = chat.Tool{ID: tool.GetId(), Title: tail(tool.GetTitle()), Kind: tool.GetKind(), Status: tool.GetStatus()}
	if output := tool.GetOutput(); output != "" {
		steps[i].Output = tail(output)
	}
	activity.Steps = steps
}

// tail keeps the end of a long text, where a command's result is, and marks the cut.
func tail(text string) string {
	if len(text) <= maxText {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-maxText:], "")
}
