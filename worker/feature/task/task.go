// Package task lets one person run several named sessions side by side in a chat.
package task

import (
	"errors"
	"sync"

	"github.com/chanfleet/chanfleet/internal/keyed"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "tasks"}

const (
	// defaultName stands for the ordinary conversation.
	defaultName = "default"
	maxOpen     = 8
	maxKept     = 100
	maxName     = 32
)

// Catalog holds one channel's tasks. Each sender in each chat has their own.
type Catalog struct {
	env    env.Env
	turns  *turn.Engine
	agents agentpb.AgentsClient
	// root is the channel's own workspace.
	root string
	// ordinary routes a message as if there were no tasks.
	ordinary func(*store.Tx, *chat.Envelope) (conversation.Conversation, error)

	// changing has one person's worktrees to one change at a time.
	changing keyed.Semaphore[owner]
	// verified has the folders that this worker has found in order.
	verified sync.Map
}

// New returns a catalog.
func New(s env.Env, turns *turn.Engine, agents agentpb.AgentsClient, root string, ordinary func(*store.Tx, *chat.Envelope) (conversation.Conversation, error)) *Catalog {
	return &Catalog{env: s, turns: turns, agents: agents, root: root, ordinary: ordinary}
}

type task struct {
	Conversation conversation.Conversation `json:"conversation"`
	Closed       bool                      `json:"closed,omitempty"`
	// Worktree names the task's worktree, if it has one.
	Worktree string `json:"worktree,omitempty"`
	// CheckedOut is true while that is supposed to exist.
	CheckedOut bool  `json:"checkedOut,omitempty"`
	Created    int64 `json:"created"`

	selected bool
}

func (t *task) name() string { return t.Conversation.Task }

// owner is whose catalog a message is about.
type owner struct {
	channel string
	chat    chat.ID
	sender  chat.UserID
}

func (c *Catalog) ownerOf(message *chat.Envelope) owner {
	return owner{c.env.Channel, message.Reply.Chat, message.Sender.ID}
}

func (o owner) list(tx *store.Tx) ([]task, error) {
	return store.All(tx, func(t *task) []any { return []any{store.AsJSON(t), &t.selected} },
		"SELECT task, selected FROM tasks WHERE channel = ? AND chat = ? AND sender = ? ORDER BY task ->> 'created'", o.channel, o.chat, o.sender)
}

// get returns a task with no name if there is none.
func (o owner) get(tx *store.Tx, name string) (t task, err error) {
	err = tx.Row("SELECT task, selected FROM tasks WHERE channel = ? AND chat = ? AND sender = ? AND name = ?",
		o.channel, o.chat, o.sender, name).Scan(store.AsJSON(&t), &t.selected)
	return t, err
}

func (o owner) add(tx *store.Tx, t *task) error {
	return tx.Exec("INSERT INTO tasks (channel, chat, sender, name, task) VALUES (?, ?, ?, ?, ?)", o.channel, o.chat, o.sender, t.name(), store.AsJSON(t))
}

func (o owner) update(tx *store.Tx, name string, change func(*task)) error {
	t, err := o.get(tx, name)
	if err != nil {
		return err
	}
	change(&t)
	return tx.Exec("UPDATE tasks SET task = ?, selected = ? WHERE channel = ? AND chat = ? AND sender = ? AND name = ?",
		store.AsJSON(&t), t.selected, o.channel, o.chat, o.sender, name)
}

func (o owner) remove(tx *store.Tx, t *task) error {
	return errors.Join(
		tx.Exec("DELETE FROM tasks WHERE channel = ? AND chat = ? AND sender = ? AND name = ?", o.channel, o.chat, o.sender, t.name()),
		conversation.Routes(o.channel).Forget(tx, t.Conversation),
	)
}

func (o owner) choose(tx *store.Tx, name string) error {
	return tx.Exec("UPDATE tasks SET selected = (name = ?) WHERE channel = ? AND chat = ? AND sender = ?", name, o.channel, o.chat, o.sender)
}

// Route returns the conversation of the sender's selected task, or else the
// ordinary one.
func (c *Catalog) Route(tx *store.Tx, message *chat.Envelope) (conversation.Conversation, error) {
	o := c.ownerOf(message)
	var t task
	err := tx.Row("SELECT task FROM tasks WHERE channel = ? AND chat = ? AND sender = ? AND selected", o.channel, o.chat, o.sender).Scan(store.AsJSON(&t))
	if err != nil {
		return conversation.Conversation{}, err
	}
	if t.name() == "" || message.Confidential {
		return c.ordinary(tx, message)
	}
	return t.labelled(message), nil
}

// labelled returns the task's conversation, with the label for an answer to its owner's message.
func (t *task) labelled(message *chat.Envelope) conversation.Conversation {
	c := t.Conversation
	if c.Label = "[" + t.name() + "]"; message.Reply.Group {
		c.Label = "[" + prompttext.Name(message.Sender) + " · " + t.name() + "]"
	}
	return c
}

// Open lists the sender's open tasks, oldest first.
func (c *Catalog) Open(tx *store.Tx, message *chat.Envelope) (open []conversation.Conversation, err error) {
	tasks, err := c.ownerOf(message).list(tx)
	for _, t := range tasks {
		if !t.Closed {
			open = append(open, t.Conversation)
		}
	}
	return open, err
}

// Closed reports whether a conversation is a task that the sender no longer has open.
func (c *Catalog) Closed(tx *store.Tx, message *chat.Envelope, conv conversation.Conversation) (bool, error) {
	if conv.Task == "" {
		return false, nil
	}
	t, err := c.ownerOf(message).get(tx, conv.Task)
	return err == nil && (t.Closed || t.Conversation.Key != conv.Key), err
}

// MarkOrdinary makes a reply to an ordinary answer go back there, whichever task is selected by then.
func MarkOrdinary(t *turn.Turn, answer *outbox.Message) {
	if answer.Source == nil && !t.Ephemeral && !t.Conversation.Shared {
		answer.Source = &conversation.Source{Conversation: t.Conversation, Owner: t.Message.Sender.ID}
	}
}
