// Package notes keeps a chat's notes, which each new session there is told. They
// never cross a chat, a channel or a memory namespace. The agent's own memory is
// not affected.
package notes

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "notes"}

const (
	maxNotes  = 50
	maxLength = 500
)

var off = lang.Text("Notes are off: all chats share one session here (`sessionScope` is `single`), so they would not stay in this chat.")

// Store holds one channel's notes.
type Store struct {
	Env       env.Env
	Namespace string
	// Off is true in the single scope, where one session hears every chat.
	Off bool
}

type note struct {
	number int
	author chat.UserID
	text   string
}

func (n Store) notes(tx *store.Tx, id chat.ID) ([]note, error) {
	return store.All(tx, func(n *note) []any { return []any{&n.number, &n.author, &n.text} },
		"SELECT number, author, text FROM notes WHERE channel = ? AND namespace = ? AND chat = ? ORDER BY number",
		n.Env.Channel, n.Namespace, id)
}

func (n Store) read(id chat.ID) ([]note, error) {
	return store.Query(n.Env.DB, func(tx *store.Tx) ([]note, error) { return n.notes(tx, id) })
}

// Recall returns a chat's notes as a block of a briefing, or "".
func (n Store) Recall(id chat.ID) (string, error) {
	if n.Off {
		return "", nil
	}
	notes, err := n.read(id)
	if len(notes) == 0 {
		return "", err
	}
	lines := []string{"Notes that people in this chat asked you to remember:"}
	for _, note := range notes {
		lines = append(lines, "- "+note.text)
	}
	return strings.Join(lines, "\n"), nil
}

// Commands returns the feature's rows.
func (n Store) Commands() []command.Spec {
	remember := func(_ context.Context, call command.Call) (command.Reply, error) {
		return turn.AsReply(n.Remember(call, call.Args))
	}
	return []command.Spec{
		{Name: "remember", Args: "NOTE", Help: "Keep a note for this chat's new sessions", ChatWide: true, Run: remember},
		{Name: "memory", Help: "List this chat's notes", Run: n.withNotes(list)},
		{Name: "forget", Args: "NUMBER|all", Help: "Drop a note", Run: n.withNotes(n.forget)},
	}
}

func (n Store) withNotes(run func(command.Call, []note) (command.Reply, error)) command.Handler {
	return func(_ context.Context, call command.Call) (command.Reply, error) {
		if n.Off {
			return command.Reply{Text: call.Of(off)}, nil
		}
		notes, err := n.read(call.Message.Reply.Chat)
		if err != nil {
			return command.Reply{}, err
		}
		return run(call, notes)
	}
}

// Remember keeps a note as the caller's, or fails with a turn.Refusal.
func (n Store) Remember(call command.Call, text string) (reply command.Reply, err error) {
	text = n.Env.Secrets.String(strings.Join(strings.Fields(text), " "))
	switch {
	case n.Off:
		return reply, turn.Refusal(call.Of(off))
	case text == "":
		return reply, turn.Refusal(call.T("Add the note, as in `/remember We deploy on Tuesdays`."))
	case utf8.RuneCountInString(text) > maxLength:
		return reply, turn.Refusal(call.T("A note can have %d characters. Shorten it, or make it two.", maxLength))
	}
	place := call.Message.Reply.Chat
	err = n.Env.DB.Write(func(tx *store.Tx) error {
		notes, err := n.notes(tx, place)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(notes, func(n note) bool { return n.text == text }):
			reply.Text = call.T("I have that note already.")
			return nil
		case len(notes) >= maxNotes:
			return turn.Refusal(call.T("This chat has %d notes, the most it can. /memory lists them and /forget drops one.", maxNotes))
		}
		number := 1
		if len(notes) > 0 {
			number = notes[len(notes)-1].number + 1
		}
		reply.Text = call.T("Kept as note %d. New sessions in this chat will know it; /clear starts one.", number) + "\n\n> " + render.Escape(text)
		return tx.Exec("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?)", n.Env.Channel, n.Namespace, place, number, call.Message.Sender.ID, text)
	})
	return reply, err
}

func list(call command.Call, notes []note) (command.Reply, error) {
	if len(notes) == 0 {
		return call.Say("This chat has no notes. Add one with `/remember NOTE`.")
	}
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = fmt.Sprintf("**%d** %s", note.number, render.Escape(note.text))
	}
	return command.Reply{Text: strings.Join(lines, "\n")}, nil
}

func (n Store) forget(call command.Call, notes []note) (command.Reply, error) {
	notes = slices.DeleteFunc(notes, func(n note) bool { return call.Args != "all" && call.Args != strconv.Itoa(n.number) })
	if len(notes) == 0 {
		return call.Say("There is no such note. /memory lists them; then send, for example, `/forget 2` or `/forget all`.")
	}
	notes = slices.DeleteFunc(notes, func(n note) bool { return !call.Operator && n.author != call.Message.Sender.ID })
	if len(notes) == 0 {
		return call.Say("Only its author or an operator can drop a note.")
	}
	err := n.Env.DB.Write(func(tx *store.Tx) error {
		for _, note := range notes {
			if err := tx.Exec("DELETE FROM notes WHERE channel = ? AND namespace = ? AND chat = ? AND number = ?",
				n.Env.Channel, n.Namespace, call.Message.Reply.Chat, note.number); err != nil {
				return err
			}
		}
		return nil
	})
	return command.Reply{Text: call.T("Dropped %d. A session that was told already knows until /clear.", len(notes))}, err
}
