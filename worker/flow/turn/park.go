package turn

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/notice"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

func (e *Engine) offerRetry(r *Request, ticket, why string) outbox.Message {
	return r.Answer(notice.Retry(e.env.Language, why, ticket, r.Origin != FromChat || r.Conversation.Task != ""))
}

// Park stores a request that is too old to run unasked, and offers /retry.
func (e *Engine) Park(tx *store.Tx, request Request) error {
	in := &input{Request: request, id: e.env.DB.NextID(), received: time.Now()}
	if err := insert(tx, e.env.Channel, in); err != nil {
		return err
	}
	return e.parkStale(tx, in)
}

// backlogGap without a late message ends a backlog; the next belongs to another outage.
const backlogGap = time.Minute

// parkStale gives a sender's whole backlog one ticket and one notice.
func (e *Engine) parkStale(tx *store.Tx, in *input) error {
	to := in.Message.Reply
	sum := sha256.Sum256([]byte(store.Key(in.Conversation.Key, string(to.Chat), string(to.Thread), string(in.Message.Sender.ID))))
	prefix := hex.EncodeToString(sum[:4])
	ticket, told := prefix+NewID()[:4], false
	err := tx.Row("SELECT turn, true FROM inbox WHERE channel = ? AND parked > ? AND turn LIKE ?",
		e.env.Channel, time.Now().Add(-backlogGap).UnixMilli(), prefix+"%").Scan(&ticket, &told)
	if err != nil {
		return err
	}
	tx.OnCommit(func() { e.env.Trace(&in.Message, trail.Parked, "older than maxMessageAgeMs") })
	if err := markParked(tx, []*input{in}, ticket); err != nil || told {
		return err
	}
	return e.outbox.EnqueueTx(tx, e.offerRetry(&in.Request, ticket, e.env.Of(notice.Stale)))
}

// Retry describes a /retry.
type Retry struct {
	// Ticket names the parked turn. Without it, the latest of the actor's own is
	// taken: of Conversation if it has one, else of the chat.
	Ticket       string
	Conversation conversation.Conversation
	Actor        Actor
	// From is the command.
	From *chat.Envelope
}

// Retry submits a parked turn again, and reports whether there was one.
func (e *Engine) Retry(tx *store.Tx, retry Retry) (bool, error) {
	rows, err := loadRows(tx, `channel = ? AND parked IS NOT NULL AND request ->> '$.message.reply.chat' IN (?, ?)
		ORDER BY parked, id`, e.env.Channel, retry.From.Reply.Chat, retry.From.Sender.ID)
	if err != nil {
		return false, err
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !r.InChatOf(retry.From) })
	ticket := retry.Ticket
	if ticket == "" {
		ticket = retry.latest(rows)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.turn != ticket || !r.ControlledBy(retry.Actor) })
	requests := make([]Request, len(rows))
	for i, r := range rows {
		if r.Mode == config.Steer {
			r.Mode = config.Collect // It is not new input, so it cancels nothing.
		}
		if r.Message.Reply.SamePlace(retry.From.Reply) {
			r.Message.Reply.Handle = retry.From.Reply.Handle
		}
		requests[i] = r.Request
	}
	if err := remove(tx, inputsOf(rows)); err != nil {
		return false, err
	}
	return len(rows) > 0, e.Submit(tx, requests...)
}

func (retry Retry) latest(rows []row) (ticket string) {
	for _, r := range slices.Backward(rows) {
		if !r.ControlledBy(Actor{ID: retry.Actor.ID}) {
			continue
		}
		if r.Conversation.Key == retry.Conversation.Key {
			return r.turn
		}
		if ticket == "" {
			ticket = r.turn
		}
	}
	return ticket
}
