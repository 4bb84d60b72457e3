package flow

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/identity"
	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const staleCommand = lang.Text("A command came while I was away, too long ago to run. Send it again if you still want it.")

var commandsTable = store.Table{Name: "commands", Keep: 7 * store.Day, PerBot: true}

// commands runs chat commands. Each is stored until its reply is, so that a crash
// in between loses neither.
type commands struct {
	env    env.Env
	table  command.Table
	gate   *gate.Gate
	route  routeFunc
	outbox *outbox.Outbox
}

type storedCommand struct {
	id, at  int64
	message chat.Envelope
}

func withHelp(resident identity.Resident, table command.Table) command.Table {
	help := func(_ context.Context, call command.Call) (command.Reply, error) {
		return call.Say("I am %s. Write to me, and a coding agent answers.\n\n%s\nOther commands go to the agent.",
			render.Escape(resident.Identity.DisplayName), table.Help(call))
	}
	table = append(table, command.Spec{Name: "help", Aliases: []string{"start"}, Help: "Show this list", Run: help})
	return table
}

func (c commands) match(message *chat.Envelope) bool {
	_, _, ok := c.table.Find(message.Text)
	return ok
}

func (c commands) save(tx *store.Tx, stored *storedCommand) error {
	text := stored.message.Text
	if spec, _, _ := c.table.Find(text); spec.Private {
		text = "/" + spec.Name
	}
	if err := (audit.Recorder{Env: c.env}).Command(tx, &stored.message, text); err != nil {
		return err
	}
	return tx.Exec("INSERT INTO commands VALUES (?, ?, ?, ?)", stored.id, c.env.Channel, store.AsJSON(&stored.message), store.Now())
}

// recover runs the commands that an earlier worker did not finish.
func (c commands) recover(ctx context.Context, maxAge time.Duration) error {
	left, err := store.Query(c.env.DB, func(tx *store.Tx) ([]storedCommand, error) {
		return store.All(tx, func(s *storedCommand) []any { return []any{&s.id, &s.at, store.AsJSON(&s.message)} },
			"SELECT id, at, envelope FROM commands WHERE channel = ? ORDER BY id", c.env.Channel)
	})
	for _, stored := range left {
		refusal, err := c.gate.Refusal(&stored.message)
		switch {
		case err != nil:
		case refusal != "" || !c.match(&stored.message):
			err = c.finish(ctx, &stored, command.Reply{}, nil)
		case maxAge > 0 && time.Since(time.UnixMilli(stored.at)) > maxAge:
			err = c.finish(ctx, &stored, command.Reply{Text: c.env.Of(staleCommand)}, nil)
		default:
			err = c.run(ctx, &stored)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// run fails if the worker stops first, which leaves the command to the next one.
func (c commands) run(ctx context.Context, stored *storedCommand) error {
	message := &stored.message
	spec, args, _ := c.table.Find(message.Text)
	c.env.Trace(message, trail.Command, "/"+spec.Name)
	var reply command.Reply
	// A command is safe to repeat, as the next worker would after a crash.
	err := store.Retrying(c.env.Routines.Context(), c.env.Log, func() error {
		conversation, err := store.Query(c.env.DB, func(tx *store.Tx) (conversation.Conversation, error) { return c.route(tx, message) })
		if err == nil {
			reply, err = spec.Call(ctx, command.Call{
				Language: c.env.Language, Message: *message, Args: args, Conversation: conversation, Operator: c.gate.Operator(message.Sender.ID),
				Key: store.Key("command", strconv.FormatInt(stored.id, 10)),
			})
		}
		return err
	})
	if err != nil || reply.Then == nil {
		return c.finish(ctx, stored, reply, err)
	}
	c.env.Routines.Go(func(ctx context.Context) {
		reply, err := reply.Then(ctx)
		_ = c.finish(ctx, stored, reply, err) // Nothing waits behind it.
	})
	return nil
}

func (c commands) finish(ctx context.Context, stored *storedCommand, reply command.Reply, failure error) error {
	stopped := func() error { return cmp.Or(ctx.Err(), c.env.Routines.Context().Err()) }
	if failure != nil && stopped() != nil {
		return stopped()
	}
	if failure != nil {
		c.env.Log.Error("a command failed", "error", failure)
		reply = command.Reply{Text: c.env.T("That command failed. The operator's log has the cause.")}
	}
	if c.outbox.Full(stored.message.Reply.Chat) {
		c.env.Trace(&stored.message, trail.Refused, "the command ran, but too many replies wait for this chat to add its own")
		reply = command.Reply{}
	}
	rendered := c.outbox.Render(outbox.Message{To: stored.message.Reply, Text: reply.Text, Buttons: reply.Buttons, Files: reply.Files})
	err := c.env.WriteRetrying(func(tx *store.Tx) error {
		return errors.Join(c.outbox.Post(tx, rendered), tx.Exec("DELETE FROM commands WHERE id = ?", stored.id))
	})
	if err != nil {
		return stopped()
	}
	return nil
}
