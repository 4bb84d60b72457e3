// Package changes shows what a turn did to the files, and takes it back: the line under an
// answer, /diff, /undo and /redo. The daemon has the checkpoints; this has whose they are.
package changes

import (
	"context"
	"sync"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/gittext"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table. Its rows last as long as the daemon's checkpoints.
var Table = store.Table{Name: "changes", Keep: 7 * store.Day}

// Reviewer looks after one channel's changes.
type Reviewer struct {
	env    env.Env
	daemon agentpb.AgentsClient
	outbox *outbox.Outbox

	// untold has the keys of the conversations with a note for their agent, so that other
	// turns need not ask the store.
	untold sync.Map
}

// New returns a reviewer.
func New(s env.Env, daemon agentpb.AgentsClient, out *outbox.Outbox) *Reviewer {
	return &Reviewer{env: s, daemon: daemon, outbox: out}
}

// Commands returns the feature's rows.
func (r *Reviewer) Commands() []command.Spec {
	return []command.Spec{
		{Name: "diff", Args: "[all]", Help: "Show the last turn's changes, or all that is not committed", Run: r.diff},
		{Name: "undo", Help: "Take the last turn's changes back", Run: r.restorer(false)},
		{Name: "redo", Help: "Reverse an undo", Run: r.restorer(true)},
	}
}

// record is a turn that changed files.
type record struct {
	id     string
	undone bool
	// request has no more than whose turn it was, and where.
	request turn.Request
}

// The conditions for find. Each takes one argument.
const (
	byID       = "id = ?"
	latest     = "conversation = ? ORDER BY at DESC"
	latestKept = "conversation = ? AND undone = 0 ORDER BY at DESC"
	lastUndone = "conversation = ? AND undone > 0 ORDER BY undone DESC"
)

// find returns a record with no ID if there is none.
func (r *Reviewer) find(tx *store.Tx, condition, argument string) (found record, err error) {
	err = tx.Row("SELECT id, undone > 0, turn FROM changes WHERE channel = ? AND "+condition+" LIMIT 1", r.env.Channel, argument).
		Scan(&found.id, &found.undone, store.AsJSON(&found.request))
	return found, err
}

// named returns the turn that a button names, if the caller's chat has seen it.
func (r *Reviewer) named(tx *store.Tx, call command.Call, id string) (record, error) {
	found, err := r.find(tx, byID, id)
	seen := found.request.InChatOf(&call.Message) && (!found.request.Message.Confidential || found.request.InPlaceOf(&call.Message))
	if !seen && found.request.Conversation.Key != call.Conversation.Key {
		return record{}, err
	}
	return found, err
}

func (r *Reviewer) checkpoint(c conversation.Conversation, id string) *agentpb.CheckpointRequest {
	return &agentpb.CheckpointRequest{Session: &agentpb.Session{Channel: r.env.Channel, Workspace: c.Workspace.Name, Dir: c.Dir}, Checkpoint: id}
}

// explainNone says why there is no turn to act on: the folder's problem, or else text.
func (r *Reviewer) explainNone(call command.Call, text string) command.Reply {
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) {
		checked, err := r.daemon.Restore(ctx, r.checkpoint(call.Conversation, ""))
		if problem := checked.GetProblem(); problem != agentpb.GitProblem_GIT_PROBLEM_NONE {
			text = gittext.Problem(call.Language, problem)
		}
		return command.Reply{Text: text}, err
	}}
}

// Summarize ends an answer with what its turn changed.
func (r *Reviewer) Summarize(t *turn.Turn, answer *outbox.Message) {
	changes := t.Result.GetChanges()
	if changes == nil {
		return
	}
	if answer.Footer != "" {
		answer.Footer += "\n\n"
	}
	if changes.GetId() == "" {
		answer.Footer += r.env.T("This turn cannot be undone. %s", gittext.Problem(r.env.Language, changes.GetProblem()))
		return
	}
	diff, undo := r.diffButton(changes.GetId()), r.undoButton(changes.GetId())
	answer.Buttons = append(answer.Buttons, diff, undo)
	answer.Footer += gittext.Summary(r.env.Language, changes)
	switch {
	case r.outbox.Capabilities().Buttons:
	case answer.Source == nil:
		answer.Footer += " · /diff · /undo"
	default: // The next message may go to another conversation.
		answer.Footer += " · " + diff.Command + " · " + undo.Command
	}
}

func (r *Reviewer) diffButton(id string) chat.Button {
	return chat.Button{Label: r.env.T("Diff"), Command: "/diff " + id}
}

func (r *Reviewer) undoButton(id string) chat.Button {
	return chat.Button{Label: r.env.T("Undo"), Command: "/undo " + id}
}

func (r *Reviewer) redoButton(id string) chat.Button {
	return chat.Button{Label: r.env.T("Redo"), Command: "/redo " + id}
}

// Store records a turn that changed files.
func (r *Reviewer) Store(tx *store.Tx, t *turn.Turn) error {
	id, message := t.Result.GetChanges().GetId(), &t.Message
	if id == "" {
		return nil
	}
	kept := turn.Request{Conversation: t.Conversation, Origin: t.Origin, Message: chat.Envelope{
		Sender: chat.Sender{ID: message.Sender.ID}, Confidential: message.Confidential,
		Reply: chat.Target{Chat: message.Reply.Chat, Thread: message.Reply.Thread, Group: message.Reply.Group},
	}}
	return tx.Exec("INSERT OR IGNORE INTO changes (channel, id, conversation, turn, at) VALUES (?, ?, ?, ?, ?)",
		r.env.Channel, id, kept.Conversation.Key, store.AsJSON(&kept), store.Now())
}

// Load finds the notes that an earlier worker left. Call it before any turn.
func (r *Reviewer) Load(tx *store.Tx) error {
	keys, err := store.All(tx, store.Column[string], "SELECT conversation FROM changes WHERE channel = ? AND note != ''", r.env.Channel)
	for _, key := range keys {
		r.untold.Store(key, true)
	}
	return err
}

// Prepare tells the agent what has been undone or redone since its last turn.
func (r *Reviewer) Prepare(_ context.Context, t *turn.Turn, draft *turn.Draft) error {
	key := t.Conversation.Key
	if _, untold := r.untold.Load(key); !untold || t.ForAgent() {
		return nil
	}
	notes, err := store.Query(r.env.DB, func(tx *store.Tx) ([]string, error) {
		return store.All(tx, store.Column[string], "SELECT note FROM changes WHERE channel = ? AND conversation = ? AND note != '' ORDER BY at", r.env.Channel, key)
	})
	if err != nil {
		return err
	}
	if len(notes) == 0 {
		r.untold.Delete(key)
	}
	for _, note := range notes {
		draft.Before = append(draft.Before, note)
		draft.Commit = append(draft.Commit, func(tx *store.Tx) error {
			return tx.Exec("UPDATE changes SET note = '' WHERE channel = ? AND conversation = ? AND note = ?", r.env.Channel, key, note)
		})
	}
	return nil
}
