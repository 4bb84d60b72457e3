package outbox

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table. Failed parts pile up while a platform refuses for good.
var Table = store.Table{Name: "outbox", Keep: 30 * store.Day, Capped: "state = 'failed'", PerBot: true}

// State is where an undelivered reply stands.
type State string

// The states.
const (
	Waiting State = "waiting" // being tried
	Held    State = "held"    // until someone writes in its chat
	Failed  State = "failed"  // until an operator retries or drops it
)

// ErrUnknownReply means that the outbox has no such reply.
var ErrUnknownReply = errors.New("the outbox has no such reply; `channel outbox` lists them")

// part is one row: a piece of text, or a file.
type part struct {
	To      chat.Target   `json:"to"`
	Text    string        `json:"text,omitempty"`
	Plain   string        `json:"plain,omitempty"` // if it differs from Text
	Buttons []chat.Button `json:"buttons,omitempty"`
	File    *chat.File    `json:"file,omitempty"`
	// Source is as in Message.
	Source *conversation.Source `json:"source,omitempty"`
	// Notice marks a word about another part's failure. Its own is passed over.
	Notice bool `json:"notice,omitempty"`
	Index  int  `json:"index"`
	Count  int  `json:"count"`

	Form     *chat.Form `json:"form,omitempty"`
	Name     string     `json:"name,omitempty"`
	Revision *revision  `json:"revision,omitempty"`

	id, reply int64
	sent      chat.MessageID
	owner     *Reply // nil after a restart

	held, plain, unconfirmed        bool
	tries, lost, intercepted, holds int
	// firstLost is when the first try that got no answer began.
	firstLost time.Time
	reason    string
}

func (p *part) settle(err error) {
	if p.owner != nil {
		p.owner.settle(err)
	}
}

func (p *part) key(channel string) string {
	sum := sha256.Sum256([]byte(store.Key(channel, strconv.FormatInt(p.id, 10))))
	return hex.EncodeToString(sum[:12])
}

func insert(tx *store.Tx, channel string, p *part) error {
	return tx.Exec("INSERT INTO outbox (id, channel, reply, part, at) VALUES (?, ?, ?, ?, ?)",
		p.id, channel, p.reply, store.AsJSON(p), store.Now())
}

func remove(tx *store.Tx, p *part) error { return tx.Exec("DELETE FROM outbox WHERE id = ?", p.id) }

func setState(tx *store.Tx, p *part, state State, reason string) error {
	return tx.Exec("UPDATE outbox SET state = ?, error = ? WHERE id = ?", state, reason, p.id)
}

func failRest(tx *store.Tx, p *part) error {
	return tx.Exec("UPDATE outbox SET state = 'failed', error = ? WHERE id > ? AND reply = ?", p.reason, p.id, p.reply)
}

func loadPending(tx *store.Tx, channel string) ([]*part, error) {
	return loadParts(tx, "SELECT id, reply, part, state = 'held' FROM outbox WHERE channel = ? AND state != 'failed' ORDER BY id", channel)
}

func loadParts(tx *store.Tx, query string, args ...any) ([]*part, error) {
	return store.Pointers(tx, func(p *part) []any {
		p.unconfirmed = true // It may have gone out just before a kill.
		return []any{&p.id, &p.reply, store.AsJSON(p), &p.held}
	}, query, args...)
}

// List returns the undelivered replies of all channels, oldest first.
func List(tx *store.Tx) ([]*workerpb.Reply, error) {
	// With min(), SQLite takes the other columns from that same row.
	return store.Pointers(tx, func(r *workerpb.Reply) []any {
		r.Target = &workerpb.Target{}
		return []any{&r.Id, new(int64), &r.Channel, &r.Target.Chat, &r.Target.Thread, &r.State, &r.Error, &r.Parts, &r.Sent, &r.Created, &r.Text}
	}, `SELECT reply, min(id), channel, part ->> '$.to.chat', coalesce(part ->> '$.to.thread', ''), state, error,
			part ->> 'count', (part ->> 'count') - count(*), at,
			substr(coalesce(part ->> 'plain', part ->> 'text', part ->> '$.file.name', ''), 1, 200)
		FROM outbox GROUP BY reply ORDER BY reply`)
}

// Depth counts a channel's undelivered replies, and those of them that are not
// being tried.
func Depth(tx *store.Tx, channel string) (all, held int, err error) {
	err = tx.Row(`SELECT count(DISTINCT reply), count(DISTINCT reply) FILTER (WHERE state != 'waiting')
		FROM outbox WHERE channel = ?`, channel).Scan(&all, &held)
	return all, held, err
}

// Running finds a channel's outbox, or nil if the channel does not run.
type Running func(channel string) *Outbox

// Retry makes a reply go out as soon as its channel can send.
func Retry(tx *store.Tx, reply int64, running Running) error {
	o, err := find(tx, reply, running)
	if err != nil {
		return err
	}
	if o != nil {
		failed, err := loadParts(tx, "SELECT id, reply, part, false FROM outbox WHERE reply = ? AND state = 'failed' ORDER BY id", reply)
		if err != nil {
			return err
		}
		tx.OnCommit(func() {
			o.queue(failed)
			o.retryNow(reply)
		})
	}
	return tx.Exec("UPDATE outbox SET state = 'waiting' WHERE reply = ?", reply)
}

// Drop deletes what is left of a reply.
func Drop(tx *store.Tx, reply int64, running Running) error {
	o, err := find(tx, reply, running)
	if err != nil {
		return err
	}
	if o != nil {
		tx.OnCommit(func() { o.forget(reply) })
	}
	return tx.Exec("DELETE FROM outbox WHERE reply = ?", reply)
}

func find(tx *store.Tx, reply int64, running Running) (*Outbox, error) {
	var channel string
	if err := tx.Row("SELECT channel FROM outbox WHERE reply = ?", reply).Scan(&channel); err != nil {
		return nil, err
	}
	if channel == "" {
		return nil, ErrUnknownReply
	}
	return running(channel), nil
}
