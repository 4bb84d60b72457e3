// Package outbox is the one way from the flow to a chat. A reply is rendered,
// stored, sent in order for its chat, and marked part by part.
package outbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// maxSends bounds a channel's requests in flight, and so its connections. One that
	// takes longer than slowSend no longer counts, so that it holds up only its own chat.
	maxSends = 16
	slowSend = time.Second
	// maxBacklog is how many parts may wait for a chat before Full says so.
	maxBacklog = 1000
)

// ErrWaiting is the outcome of a reply that is stored and will be tried again.
var ErrWaiting = errors.New("the reply waits in the outbox")

// Message is something to say.
type Message struct {
	To chat.Target
	// Text is Markdown.
	Text string
	// Folded is Markdown that comes before Text and is set apart from it.
	Folded string
	// Verbatim means that Text is not the bot's own words, but the agent's or a caller's.
	Verbatim bool
	// Footer is Markdown that follows Text, and stays in the chat if that goes as a file.
	Footer string
	// Label is plain text that starts every part.
	Label   string
	Buttons []chat.Button
	// Files follow the text, and must stay where they are until they expire.
	Files []chat.File
	// Name, if set, is unique in the channel. RenderRevision and Shown take it.
	Name string
	// Form goes with the buttons.
	Form *chat.Form
	// Source, if set, is where a reply to the text goes.
	Source *conversation.Source
}

// Outbox sends one channel's replies.
type Outbox struct {
	// Respell, if set before any use, writes the commands in the bot's own words as this
	// platform's users must type them.
	Respell func(markdown string) string

	env     env.Env
	adapter chat.Adapter
	can     chat.Capabilities
	aliases *chatalias.Map
	files   *filestore.Store
	// connected is closed once the adapter may be used.
	connected  <-chan struct{}
	slots      chan struct{}
	bestEffort *rate.Limiter

	mu     sync.Mutex
	queues map[chat.ID]*chatQueue
	pauses map[chat.ID]time.Time
	// outage is nil while the platform is within reach; else it is closed at its end.
	outage chan struct{}
	// reached is when the last outage ended.
	reached time.Time
}

// New returns an outbox that sends nothing until connected is closed.
func New(s env.Env, adapter chat.Adapter, aliases *chatalias.Map, files *filestore.Store, connected <-chan struct{}) *Outbox {
	return &Outbox{
		env: s, adapter: adapter, can: adapter.Capabilities(), aliases: aliases, files: files, connected: connected,
		slots:      make(chan struct{}, maxSends),
		bestEffort: rate.NewLimiter(bestEffortPerSecond, 2*bestEffortPerSecond),
		queues:     map[chat.ID]*chatQueue{},
		pauses:     map[chat.ID]time.Time{},
	}
}

// Reply is a rendered message.
type Reply struct {
	parts   []*part
	outcome chan error
}

// ID names the reply once it has been posted.
func (r *Reply) ID() int64 { return r.parts[0].reply }

// Outcome waits for the first result of a posted reply: nil if it was delivered,
// ErrWaiting if it will be tried again, or else the platform's refusal for good.
func (r *Reply) Outcome(ctx context.Context) error {
	select {
	case err := <-r.outcome:
		return err
	case <-ctx.Done():
		return ErrWaiting
	}
}

// Empty reports whether the message had nothing to show.
func (r *Reply) Empty() bool { return len(r.parts) == 0 }

func (r *Reply) settle(err error) {
	select {
	case r.outcome <- err:
	default:
	}
}

// Render prepares a message for Post. It can be slow for a long text, so it is
// best done outside a transaction.
func (o *Outbox) Render(m Message) *Reply {
	reply := &Reply{outcome: make(chan error, 1)}
	if o.Respell != nil {
		if m.Footer = o.Respell(m.Footer); !m.Verbatim {
			m.Text = o.Respell(m.Text)
		}
	}
	pieces, whole := o.split(m)
	buttons := m.Buttons
	if !o.can.Buttons {
		buttons = nil // Each message with buttons also names their commands.
	}
	for _, piece := range pieces {
		p := &part{To: m.To, Source: m.Source, Text: piece.Text}
		if piece.Plain != piece.Text {
			p.Plain = piece.Plain
		}
		reply.parts = append(reply.parts, p)
	}
	if n := len(reply.parts); n > 0 {
		last := reply.parts[n-1]
		last.Buttons, last.Name, last.Form = buttons, m.Name, m.Form
	}
	for _, file := range append(whole, m.Files...) {
		file.Caption = m.Label
		reply.parts = append(reply.parts, &part{To: m.To, File: &file})
	}
	for i, p := range reply.parts {
		p.Index, p.Count, p.owner = i, len(reply.parts), reply
	}
	return reply
}

// Post stores a reply, which goes out when tx commits.
func (o *Outbox) Post(tx *store.Tx, reply *Reply) error {
	if reply.Empty() {
		reply.settle(nil)
		return nil
	}
	for _, p := range reply.parts {
		p.id = o.env.DB.NextID()
		p.reply = reply.parts[0].id
		if err := insert(tx, o.env.Channel, p); err != nil {
			return err
		}
	}
	tx.OnCommit(func() { o.queue(reply.parts) })
	return nil
}

// EnqueueTx renders and posts a short message.
func (o *Outbox) EnqueueTx(tx *store.Tx, m Message) error { return o.Post(tx, o.Render(m)) }

// Enqueue is EnqueueTx in a transaction of its own, for a notice that no other change
// depends on. It gives up only when the worker stops.
func (o *Outbox) Enqueue(m Message) {
	_ = o.env.WriteRetrying(func(tx *store.Tx) error { return o.EnqueueTx(tx, m) })
}

// Recover resumes what an earlier worker left. Call it before any Post.
func (o *Outbox) Recover() error {
	var parts []*part
	err := o.env.DB.Read(func(tx *store.Tx) (err error) {
		if parts, err = loadPending(tx, o.env.Channel); err != nil {
			return err
		}
		return o.loadPauses(tx)
	})
	if err != nil {
		return err
	}
	o.queue(parts)
	return nil
}

// Full reports whether so much waits for a chat that optional messages should
// be refused.
func (o *Outbox) Full(id chat.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	l := o.queues[id]
	return l != nil && len(l.parts) >= maxBacklog
}

// OperatorChats lists the operators' direct chats that the bot can write to first.
func (o *Outbox) OperatorChats(access config.Access) (chats []chat.Target) {
	for _, id := range access.Operators {
		to := chat.Target{Chat: chat.ID(id), User: chat.UserID(id)}
		if access.DMPolicy != config.Disabled && o.can.CanPush(to) && !slices.Contains(chats, to) {
			chats = append(chats, to)
		}
	}
	return chats
}

// Heard tells the outbox that someone wrote in a chat, which releases the
// replies held there and gives them a fresh handle.
func (o *Outbox) Heard(from chat.Target) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if l := o.queues[from.Chat]; l != nil {
		l.heard = from
		routines.Wake(l.wake)
	}
}

// Flush waits until every reply so far has been tried.
func (o *Outbox) Flush(ctx context.Context) {
	o.mu.Lock()
	var busy []chan struct{}
	for _, l := range o.queues {
		busy = append(busy, l.idle)
	}
	o.mu.Unlock()
	for _, idle := range busy {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}
