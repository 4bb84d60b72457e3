package flow

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/contacts"
	"github.com/chanfleet/chanfleet/worker/feature/groupcontext"
	"github.com/chanfleet/chanfleet/worker/feature/media"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/feature/permission"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	maxText = 1 << 20
	tooLong = lang.Text("That is longer than 1 MiB, so I did not take it. Send it as a file.")
	// partialHold is how long the rest of an album or a cut-up text may take.
	partialHold = time.Second
)

type routeFunc = func(*store.Tx, *chat.Envelope) (conversation.Conversation, error)

// intake takes messages from the gates to the store.
type intake struct {
	env      env.Env
	settings *config.Channel
	gate     *gate.Gate
	aliases  *chatalias.Map
	route    routeFunc
	turns    *turn.Engine
	outbox   *outbox.Outbox
	history  groupcontext.Log
	files    *media.Receiver
	contacts *contacts.Recorder
	pairing  *pairing.Service
	commands commands
	pieces   *pieces

	permissions *permission.Prompter
}

// arrival is a message that the gates did not simply refuse.
type arrival struct {
	chat.Envelope
	verdict gate.Verdict
	// key identifies it across redeliveries.
	key string
}

func cursorKey(account string) string { return store.Key("cursor", account) }

// accept stores as much of a batch as it can in one commit. A command ends the
// commit, since it may change where the messages after it go.
func (in *intake) accept(ctx context.Context, account string, batch chat.Batch) error {
	pending := make([]arrival, 0, len(batch.Envelopes))
	for _, message := range batch.Envelopes {
		if message.MovedFrom != "" {
			if err := in.follow(&message); err != nil {
				return err
			}
			continue
		}
		key := store.Key(account, string(message.Reply.Chat), string(message.ID))
		message.Reply.Chat = in.aliases.First(message.Reply.Chat)
		verdict, err := in.gate.Check(&message)
		if err == nil && verdict == gate.Admitted {
			err = in.permissions.Interpret(&message, in.route)
		}
		if err != nil {
			return err
		}
		a := arrival{message, verdict, key}
		pending = append(pending, in.pieces.join(&a)...)
		if !in.wanted(&message, a.verdict) {
			in.env.Trace(&message, trail.Refused, string(a.verdict))
			continue
		}
		pending = append(pending, a)
		if a.verdict == gate.Admitted && in.commands.match(&message) {
			if err := in.store(ctx, pending, "", ""); err != nil {
				return err
			}
			pending = nil
		}
	}
	if err := in.store(ctx, pending, account, batch.Cursor); err != nil {
		return err
	}
	// The turns have started by now; only the acknowledgement waits for the disk.
	return in.env.DB.Sync()
}

// follow records a move only for a chat that is let in, so strangers store nothing.
func (in *intake) follow(notice *chat.Envelope) error {
	verdict, err := in.gate.CheckPlace(chat.Target{Chat: in.aliases.First(notice.MovedFrom), Group: notice.Reply.Group})
	if verdict != gate.Admitted {
		return err
	}
	return in.env.DB.Write(func(tx *store.Tx) error { return in.aliases.Record(tx, notice.MovedFrom, notice.Reply.Chat) })
}

func (in *intake) wanted(message *chat.Envelope, verdict gate.Verdict) bool {
	switch verdict {
	case gate.Admitted:
		return true
	case gate.Overheard:
		return message.Replaces != "" || message.Text != "" && in.history.Limit(message.Reply) > 0
	case gate.UnpairedSender, gate.UnpairedGroup:
		return in.gate.Addressed(message) && !message.Pressed && message.Replaces == ""
	default:
		return false
	}
}

// store commits the arrivals, and then runs the last if it is a command.
func (in *intake) store(ctx context.Context, pending []arrival, account, cursor string) error {
	if len(pending) == 0 && cursor == "" {
		return nil
	}
	var batch batchTx
	err := in.env.DB.Write(func(tx *store.Tx) error {
		batch = batchTx{intake: in, tx: tx, requests: make([]turn.Request, 0, len(pending))}
		for i := range pending {
			if err := batch.take(&pending[i]); err != nil {
				return err
			}
		}
		if cursor != "" {
			if err := tx.SetState(in.env.Channel, cursorKey(account), []byte(cursor)); err != nil {
				return err
			}
		}
		return in.turns.Submit(tx, batch.requests...)
	})
	if err != nil || batch.command == nil {
		return err
	}
	// A stopping flow has let go of its turns. The next one runs the command, and the
	// error keeps later messages behind it.
	if err := in.env.Routines.Context().Err(); err != nil {
		return err
	}
	return in.commands.run(ctx, batch.command)
}

// batchTx is one transaction's work on arrivals.
type batchTx struct {
	*intake
	tx       *store.Tx
	requests []turn.Request
	command  *storedCommand
}

func (s *batchTx) take(a *arrival) error {
	message := &a.Envelope
	if a.verdict == gate.UnpairedSender || a.verdict == gate.UnpairedGroup {
		s.trace(message, trail.Refused, string(a.verdict))
		return s.pairing.Ask(s.tx, message, a.verdict == gate.UnpairedGroup)
	}
	if first, err := s.tx.FirstSight(s.env.Channel, a.key); !first {
		return err
	}
	if message.Replaces != "" {
		return s.edit(a)
	}
	if a.verdict == gate.Overheard {
		s.trace(message, trail.Refused, string(a.verdict)+"; kept as group history")
		return s.history.Overhear(s.tx, message)
	}
	s.tx.OnCommit(func() { s.outbox.Heard(message.Reply) })
	if err := s.contacts.Observe(s.tx, message); err != nil {
		return err
	}
	stale := !message.Sent.IsZero() && !message.Pressed && s.settings.MaxMessageAge > 0 && time.Since(message.Sent) > s.settings.MaxMessageAge
	switch isCommand := s.commands.match(message); {
	case turn.Size(message) > maxText:
		return s.refuse(message, "too long", s.env.Of(tooLong))
	case isCommand && stale:
		return s.refuse(message, "older than maxMessageAgeMs", s.env.Of(staleCommand))
	case isCommand:
		s.command = &storedCommand{id: s.env.DB.NextID(), message: *message}
		return s.commands.save(s.tx, s.command)
	case message.Pressed:
		return s.refuse(message, "an unknown button", s.env.T("That button no longer works."))
	case len(message.Unread) > 0:
		return s.partlyRead(message, stale)
	case turn.Size(message) == 0 && prompttext.Reply(message.Quote) == "" && len(message.Earlier) == 0 && len(message.Attachments) == 0:
		return s.refuse(message, "empty", s.env.T("There was nothing in that message that I can read. /help shows what I can do."))
	default:
		return s.request(message, stale)
	}
}

// edit replaces a message that has not started. An edit never runs as a command.
func (s *batchTx) edit(a *arrival) error {
	edit := &a.Envelope
	if turn.Size(edit) > maxText {
		return s.refuse(edit, "too long", s.env.Of(tooLong))
	}
	for i := range s.requests {
		if s.requests[i].Apply(edit) {
			return nil
		}
	}
	if replaced, err := s.turns.Edit(s.tx, edit); replaced || err != nil || a.verdict != gate.Admitted {
		return err
	}
	return s.refuse(edit, "an edit that came too late",
		s.env.T("That edit came too late: I only take it while the message still waits. Send the new text as a message."))
}

func (s *batchTx) request(message *chat.Envelope, stale bool) error {
	conversation, err := s.route(s.tx, message)
	if err != nil {
		return err
	}
	request := turn.Request{
		Conversation: conversation, Message: *message, Operator: s.gate.Operator(message.Sender.ID),
		Mode: cmp.Or(s.gate.Group(message.Reply).DispatchMode, s.settings.DispatchMode), Hold: s.settings.Debounce,
	}
	if message.Partial {
		request.Hold = max(request.Hold, partialHold)
	}
	if stale {
		return s.turns.Park(s.tx, request)
	}
	room := s.turns.Room(conversation)
	for i := range s.requests {
		if s.requests[i].Conversation.Key == conversation.Key {
			room--
		}
	}
	if room <= 0 {
		return s.refuse(message, "the queue is full", s.env.T(
			"Too many messages are waiting (a conversation takes %d), so I did not take this one. Send it again when some have run.", turn.MaxWaiting))
	}
	s.requests = append(s.requests, request)
	s.tx.OnCommit(func() { s.files.Prefetch(message) })
	return s.permissions.Refuse(s.tx, &request)
}

// refuse tells an admitted sender why their message was not taken.
func (s *batchTx) refuse(message *chat.Envelope, cause, text string) error {
	s.trace(message, trail.Refused, cause)
	if s.outbox.Full(message.Reply.Chat) {
		return nil
	}
	return s.outbox.EnqueueTx(s.tx, outbox.Message{To: message.Reply, Text: text})
}

func (s *batchTx) trace(message *chat.Envelope, step trail.Step, detail string) {
	s.tx.OnCommit(func() { s.env.Trace(message, step, detail) })
}

// partlyRead takes a message of which the adapter could not read all, and tells its sender.
func (s *batchTx) partlyRead(message *chat.Envelope, stale bool) error {
	kinds := strings.Join(slices.Compact(slices.Sorted(slices.Values(message.Unread))), ", ")
	kinds = render.Escape(prompttext.Cut(kinds, 200))
	if turn.Size(message) == 0 && len(message.Attachments) == 0 {
		return s.refuse(message, "unreadable", s.env.T("I cannot read that message (%s). Send it as text or as a file.", kinds))
	}
	if !s.outbox.Full(message.Reply.Chat) {
		text := s.env.T("I cannot read a part of that message (%s), so the agent gets only the rest.", kinds)
		if err := s.outbox.EnqueueTx(s.tx, outbox.Message{To: message.Reply, Text: text}); err != nil {
			return err
		}
	}
	return s.request(message, stale)
}
