package activity

import (
	"context"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Lister reads what a sender has in a chat.
type Lister struct {
	Env      env.Env
	Commands command.Table
	// Route gives the selected conversation, and Ordinary the one that is no task.
	Route, Ordinary func(*store.Tx, *chat.Envelope) (conversation.Conversation, error)
	// Tasks is nil if the channel has no named tasks.
	Tasks func(*store.Tx, *chat.Envelope) ([]conversation.Conversation, error)
}

// Overview is for chat.Viewer.SetOverview.
func (l Lister) Overview(_ context.Context, from chat.Envelope) (chat.Overview, error) {
	tasks, err := store.Query(l.Env.DB, func(tx *store.Tx) ([]chat.Task, error) { return l.tasks(tx, &from) })
	overview := chat.Overview{Tasks: tasks, Named: l.Tasks != nil}
	for _, spec := range l.Commands {
		if spec.Hidden {
			continue
		}
		overview.Commands = append(overview.Commands, chat.Command{Name: spec.Name, Args: spec.Args, Help: l.Env.Of(spec.Help)})
	}
	return overview, err
}

func (l Lister) tasks(tx *store.Tx, from *chat.Envelope) ([]chat.Task, error) {
	selected, err := l.Route(tx, from)
	if err != nil {
		return nil, err
	}
	open := []conversation.Conversation{selected}
	if l.Tasks != nil {
		if open[0], err = l.Ordinary(tx, from); err != nil {
			return nil, err
		}
		named, err := l.Tasks(tx, from)
		if err != nil {
			return nil, err
		}
		open = append(open, named...)
	}
	tasks := make([]chat.Task, len(open))
	for i, c := range open {
		route, err := conversation.Routes(l.Env.Channel).Get(tx, c)
		if err != nil {
			return nil, err
		}
		tasks[i] = chat.Task{Name: c.Task, Session: route.Session, Selected: c.Key == selected.Key}
	}
	return tasks, nil
}
