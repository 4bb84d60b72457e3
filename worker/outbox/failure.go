package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// outageDelay is the longest that a receive path takes to notice a dead route.
	outageDelay = 2 * time.Minute
	// maxIntercepted keeps a text that a firewall always blocks from blocking its chat.
	maxIntercepted = 20
)

// unconfirmed resends a part only once if the platform has no idempotency key, since
// each try may show it again. A try that met an outage does not count: a dead route
// takes every request, and delivers none.
func (c *courier) unconfirmed(ctx context.Context, p *part, began time.Time, cause error) {
	p.unconfirmed = true
	if c.can.Idempotent {
		c.retryLater(ctx, p, cause)
		return
	}
	if p.lost == 0 {
		p.firstLost = began
	}
	c.backOff(ctx, p, cause) // This also gives the receive path time to notice a cut.
	if p.lost > 0 && errors.Is(cause, context.DeadlineExceeded) {
		c.awaitOutage(ctx, p.firstLost.Add(outageDelay))
	}
	if c.outlast(ctx, p.firstLost) || ctx.Err() != nil {
		p.lost = 0
		return
	}
	if p.lost++; p.lost == 2 {
		c.setAside(p, fmt.Errorf("sent twice with no confirmation: %w", cause))
		c.notify(p, "The platform did not confirm a part of my message, so it may be missing here. The operator can send it again.", nil)
	}
}

// intercepted waits for as long as the whole platform is blocked, but not for ever
// if only this part is.
func (c *courier) intercepted(ctx context.Context, p *part, began time.Time, cause error) {
	if p.intercepted++; c.interrupted(began.Add(-outageDelay)) {
		p.intercepted = 0
	}
	if p.intercepted < maxIntercepted {
		c.backOff(ctx, p, cause)
	} else {
		c.refused(ctx, p, cause)
	}
}

// setAside keeps one part for `channel outbox`, and goes on with the next.
func (c *courier) setAside(p *part, cause error) {
	p.settle(ErrWaiting)
	if p.Notice {
		_ = c.site.Insist(func(tx *store.Tx) error { return remove(tx, p) })
	} else {
		c.mark(p, Failed, cause)
	}
	c.advance(c.lane, p)
}

// refused gives up on a file, or on the rest of a text, which would make no sense
// with a part missing. The text is tried as a file first, and the chat is told.
func (c *courier) refused(ctx context.Context, p *part, cause error) {
	switch {
	case p.Notice:
		c.setAside(p, cause)
	case p.File != nil:
		c.setAside(p, cause)
		c.notify(p, "The file "+render.Span(p.File.Name)+" could not be sent.", nil)
	case c.replaceByFile(ctx, p), ctx.Err() != nil:
	default:
		c.mark(p, Failed, cause)
		_ = c.site.Insist(func(tx *store.Tx) error { return failRest(tx, p) })
		c.forget(p.reply)
		c.advance(c.lane, p)
		p.settle(errors.New(p.reason))
		c.notify(p, "The platform refused my message, so it is missing here. The operator can see why with `channel outbox`.", nil)
	}
}

// replaceByFile delivers the rest of a reply's text as a file, if it can.
func (c *courier) replaceByFile(ctx context.Context, p *part) bool {
	c.mu.Lock()
	rest := slices.DeleteFunc(slices.Clone(c.lane.parts), func(other *part) bool { return other.reply != p.reply || other.File != nil })
	c.mu.Unlock()
	texts := make([]string, len(rest))
	for i, piece := range rest {
		texts[i] = cmp.Or(piece.Plain, piece.Text)
	}
	if len(rest) == 0 { // It has been dropped meanwhile.
		return true
	}
	file, ok := c.asFile("message.txt", strings.Join(texts, "\n"))
	if !ok || c.send(ctx, &part{To: p.To, File: &file, id: -p.id}) != nil {
		return false
	}
	for _, piece := range rest {
		c.delivered(piece)
	}
	c.notify(p, "The platform refused my message as text, so it came as the file above.", rest[len(rest)-1].Buttons)
	return true
}

// notify tells a part's chat what became of it.
func (c *courier) notify(about *part, text string, buttons []chat.Button) {
	if about.Notice {
		return
	}
	message := Message{To: about.To, Text: text, Buttons: buttons}
	if about.File != nil {
		message.Label = about.File.Caption
	}
	notice := c.Render(message)
	for _, p := range notice.parts {
		p.Notice = true
	}
	_ = c.site.Insist(func(tx *store.Tx) error { return c.Post(tx, notice) })
}
