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
func (s *sender) unconfirmed(ctx context.Context, p *part, began time.Time, cause error) {
	p.unconfirmed = true
	if s.can.Idempotent {
		s.retryLater(ctx, p, cause)
		return
	}
	if p.lost == 0 {
		p.firstLost = began
	}
	s.backOff(ctx, p, cause) // This also gives the receive path time to notice a cut.
	if p.lost > 0 && errors.Is(cause, context.DeadlineExceeded) {
		s.awaitOutage(ctx, p.firstLost.Add(outageDelay))
	}
	if s.awaitOutageEnd(ctx, p.firstLost) || ctx.Err() != nil {
		p.lost = 0
		return
	}
	if p.lost++; p.lost == 2 {
		s.setAside(p, fmt.Errorf("sent twice with no confirmation: %w", cause))
		s.notify(p, s.env.T("The platform did not confirm a part of my message, so it may be missing here. The operator can send it again."), nil)
	}
}

// intercepted waits for as long as the whole platform is blocked, but not for ever
// if only this part is.
func (s *sender) intercepted(ctx context.Context, p *part, began time.Time, cause error) {
	if p.intercepted++; s.interrupted(began.Add(-outageDelay)) {
		p.intercepted = 0
	}
	if p.intercepted < maxIntercepted {
		s.backOff(ctx, p, cause)
	} else {
		s.refused(ctx, p, cause)
	}
}

// setAside keeps one part for `channel outbox`, and goes on with the next.
func (s *sender) setAside(p *part, cause error) {
	p.settle(ErrWaiting)
	if p.Notice {
		_ = s.env.WriteRetrying(func(tx *store.Tx) error { return remove(tx, p) })
	} else {
		s.mark(p, Failed, cause)
	}
	s.advance(s.chatQueue, p)
}

// refused gives up on a file, or on the rest of a text, which would make no sense
// with a part missing. The text is tried as a file first, and the chat is told.
func (s *sender) refused(ctx context.Context, p *part, cause error) {
	switch {
	case p.Notice:
		s.setAside(p, cause)
	case p.File != nil:
		s.setAside(p, cause)
		s.notify(p, s.env.T("The file %s could not be sent.", render.Span(p.File.Name)), nil)
	case s.replaceByFile(ctx, p), ctx.Err() != nil:
	default:
		s.mark(p, Failed, cause)
		_ = s.env.WriteRetrying(func(tx *store.Tx) error { return failRest(tx, p) })
		s.forget(p.reply)
		s.advance(s.chatQueue, p)
		p.settle(errors.New(p.reason))
		s.notify(p, s.env.T("The platform refused my message, so it is missing here. The operator can see why with `channel outbox`."), nil)
	}
}

// replaceByFile delivers the rest of a reply's text as a file, if it can.
func (s *sender) replaceByFile(ctx context.Context, p *part) bool {
	s.mu.Lock()
	rest := slices.DeleteFunc(slices.Clone(s.chatQueue.parts), func(other *part) bool { return other.reply != p.reply || other.File != nil })
	s.mu.Unlock()
	texts := make([]string, len(rest))
	for i, piece := range rest {
		texts[i] = cmp.Or(piece.Plain, piece.Text)
	}
	if len(rest) == 0 { // It has been dropped meanwhile.
		return true
	}
	file, ok := s.TextFile("message.txt", strings.Join(texts, "\n"))
	if !ok || s.send(ctx, &part{To: p.To, File: &file, id: -p.id}) != nil {
		return false
	}
	for _, piece := range rest {
		s.delivered(piece)
	}
	s.notify(p, s.env.T("The platform refused my message as text, so it came as the file above."), rest[len(rest)-1].Buttons)
	return true
}

// notify tells a part's chat what became of it.
func (s *sender) notify(about *part, text string, buttons []chat.Button) {
	if about.Notice {
		return
	}
	message := Message{To: about.To, Text: text, Buttons: buttons}
	if about.File != nil {
		message.Label = about.File.Caption
	}
	notice := s.Render(message)
	for _, p := range notice.parts {
		p.Notice = true
	}
	_ = s.env.WriteRetrying(func(tx *store.Tx) error { return s.Post(tx, notice) })
}
