package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Receive implements chat.Adapter. Whether a notice is marked as read plays no
// part, since a person using the account, or the bot's own comment, can do that.
func (a *Adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	p := poller{Adapter: a, inbox: inbox, cursor: cursor{Floor: a.connected.Unix(), Seen: map[string]int64{}}}
	if stored := inbox.Cursor(); stored == "" {
		p.first = true
	} else if err := json.Unmarshal([]byte(stored), &p.cursor); err != nil {
		return fmt.Errorf("read the cursor: %w", err)
	}
	var err error
	if p.roster, err = loadRoster(ctx, a.state, a.api.Base); err != nil {
		return err
	}
	for {
		if err := p.poll(ctx); err != nil {
			return err
		}
		inbox.Alive()
		if !routines.Sleep(ctx, a.pause()) {
			return ctx.Err()
		}
	}
}

// poller is one Receive. After a failure to store it is dropped, so its cursor is
// never ahead of the stored one.
type poller struct {
	*Adapter
	inbox  chat.Inbox
	roster *roster
	cursor cursor
	// first marks the account's first poll ever.
	first bool
}

func (p *poller) window() Window { return Window{p.self, &p.cursor} }

func (p *poller) poll(ctx context.Context) error {
	notices, err := p.site.Notices(ctx, p.window())
	if err != nil {
		return err
	}
	var unread error
	for _, notice := range notices {
		if !p.window().Wants(notice.Key, notice.At) {
			continue
		}
		mentions, err := notice.Read(ctx)
		switch {
		case wire.Is(err, chat.Refused):
			p.log.Warn("skipping a thread that the bot cannot read", "notice", notice.Key, "error", err)
		case wire.Is(err, chat.Passing) && ctx.Err() == nil:
			unread = cmp.Or(unread, err) // One broken thread does not hold up the others.
			continue
		case err != nil:
			return err
		}
		if err := p.take(ctx, notice, mentions); err != nil {
			return err
		}
	}
	if unread != nil || !p.cursor.advance(p.api.Now()) && !p.first {
		return unread
	}
	p.first = false
	// Writing the roster keeps it from expiring.
	return cmp.Or(p.roster.save(ctx), p.store(ctx, nil))
}

func (p *poller) take(ctx context.Context, notice Notice, mentions []Mention) error {
	var envelopes []chat.Envelope
	known := len(p.cursor.Seen)
	for _, m := range mentions {
		if !p.window().Wants(m.ID, m.Created) {
			continue
		}
		p.cursor.Seen[m.ID] = m.Created.Unix()
		// The floor is a whole second, and what is there already belongs to the backlog.
		if backlog := p.first && m.Created.Unix() == p.cursor.Floor; backlog || m.Author.ID == p.self.ID || m.Author.ID == 0 {
			continue
		}
		sender, err := p.roster.sender(ctx, m.Author)
		if err != nil {
			return err
		}
		reply := m.At.target()
		reply.User, reply.ReplyTo = sender.ID, chat.MessageID(m.ID)
		e := chat.Envelope{
			ID: reply.ReplyTo, Sender: sender, Reply: reply, ChatName: m.At.Repository,
			Text: m.Text, Mentioned: true, Quote: &m.About, Sent: m.Created, Confidential: m.Confidential || m.At.Internal,
		}
		if m.Doubtful {
			e.Text, e.Unread = "", []string{p.language.T("it may have been edited, and this server does not say by whom; mention me in a new comment")}
		}
		envelopes = append(envelopes, e)
	}
	if !notice.Unsettled {
		p.cursor.Seen[notice.Key] = notice.At.Unix()
	}
	if len(p.cursor.Seen) == known {
		return nil
	}
	if err := p.store(ctx, envelopes); err != nil || len(envelopes) == 0 {
		return err
	}
	if err := notice.Dismiss(ctx); err != nil {
		p.log.Debug("a notice stays unread", "notice", notice.Key, "error", err)
	}
	return nil
}

func (p *poller) store(ctx context.Context, envelopes []chat.Envelope) error {
	return p.inbox.Accept(ctx, chat.Batch{Envelopes: envelopes, Cursor: string(wire.Encode(p.cursor))})
}
