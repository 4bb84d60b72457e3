package outbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/crew"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	sendTimeout   = 30 * time.Second
	uploadTimeout = 5 * time.Minute
	// StopGrace is how long a request in flight may hold up a stopping worker.
	StopGrace = 5 * time.Second
	// maxUploadTries keeps a file that always fails from blocking its chat.
	maxUploadTries = 8
	maxErrorLength = 300
)

// courier is the goroutine of one lane. Only it touches a queued part's
// unexported state.
type courier struct {
	*Outbox
	chat chat.ID
	lane *lane
	pace *backoff.ExponentialBackOff
	// expired is set once a handle has stopped working; the later parts' handles
	// are then likely to be stale too.
	expired bool
}

func (c *courier) run(ctx context.Context) {
	for ctx.Err() == nil {
		p, heard := c.front(c.chat, c.lane)
		switch {
		case p == nil:
			return
		case p.held:
			c.expired = true
			c.stall(c.lane)
			c.wait(ctx, nil)
			p.held = false
		case c.awaitPermission(ctx):
			if c.expired && heard.SamePlace(p.To) {
				p.To.Handle, p.To.ReplyTo = heard.Handle, heard.ReplyTo
			}
			c.try(ctx, p)
		}
	}
}

// awaitPermission reports whether a send may start now. If it had to wait, it
// returns false, since the lane may have changed.
func (c *courier) awaitPermission(ctx context.Context) bool {
	select {
	case <-c.connected:
	default:
		c.stall(c.lane)
		select {
		case <-c.connected:
		case <-ctx.Done():
		}
		return false
	}
	if left := c.pauseLeft(c.chat); left > 0 {
		c.stall(c.lane)
		crew.Sleep(ctx, left)
		return false
	}
	return true
}

// wait returns on a nudge, on timeout or when the worker stops.
func (c *courier) wait(ctx context.Context, timeout <-chan time.Time) {
	select {
	case <-c.lane.wake:
	case <-timeout:
	case <-ctx.Done():
	}
}

func (c *courier) try(ctx context.Context, p *part) {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return
	}
	began := time.Now()
	slow := time.AfterFunc(slowSend, func() { <-c.slots })
	err := c.send(ctx, p)
	if slow.Stop() {
		<-c.slots
	}
	if err == nil {
		c.delivered(p)
		return
	}
	p.tries++
	failure := chat.Classify(err)
	switch failure.Fault {
	case chat.Passing, chat.Unauthorized:
		if errors.Is(err, chat.ErrIntercepted) {
			c.intercepted(ctx, p, began, err)
		} else {
			c.retryLater(ctx, p, err)
		}
	case chat.Unconfirmed:
		c.unconfirmed(ctx, p, began, err)
	case chat.Limited:
		c.pause(c.chat, failure.Wait)
		c.mark(p, Waiting, err)
	case chat.Held:
		p.held = true
		c.mark(p, Held, err)
	case chat.Moved:
		record := func(tx *store.Tx) error { return c.moves.Record(tx, c.chat, failure.MovedTo) }
		if failure.MovedTo == c.moves.Current(c.chat) || c.site.Insist(record) != nil && ctx.Err() == nil {
			c.refused(ctx, p, err)
		}
	case chat.BadMarkup, chat.Refused:
		if p.plain || p.File != nil || failure.Fault == chat.Refused && p.Plain == "" {
			c.refused(ctx, p, err)
		}
		p.plain = true
	}
}

func (c *courier) send(ctx context.Context, p *part) error {
	to, key := c.address(p.To), p.key(c.site.Channel)
	if p.File == nil {
		ctx, cancel := crew.Linger(ctx, StopGrace, sendTimeout)
		defer cancel()
		out := chat.Part{Text: p.Text, Plain: p.plain, Buttons: p.Buttons, Key: key, Unconfirmed: p.unconfirmed}
		if p.plain {
			out.Text = cmp.Or(p.Plain, p.Text)
		}
		_, err := c.adapter.Send(ctx, to, out)
		return err
	}
	uploader, ok := c.adapter.(chat.Uploader)
	if !ok {
		return &chat.Error{Fault: chat.Refused, Err: errors.New("this platform takes no files")}
	}
	ctx, cancel := crew.Linger(ctx, StopGrace, uploadTimeout)
	defer cancel()
	file := *p.File
	file.Key = key
	return uploader.Upload(ctx, to, file)
}

func (o *Outbox) address(to chat.Target) chat.Target {
	to.Chat = o.moves.Current(to.Chat)
	return to
}

func (c *courier) delivered(p *part) {
	_ = c.site.Insist(func(tx *store.Tx) error { return remove(tx, p) }) // A row that stays is sent again by the next worker.
	c.pace = nil
	c.advance(c.lane, p)
	if p.Index == p.Count-1 {
		p.settle(nil)
		c.trace(p, trail.Delivered, "")
	}
}

func (c *courier) retryLater(ctx context.Context, p *part, cause error) {
	if p.File != nil && p.tries >= maxUploadTries {
		c.refused(ctx, p, cause)
		return
	}
	c.backOff(ctx, p, cause)
}

func (c *courier) backOff(ctx context.Context, p *part, cause error) {
	if c.pace == nil {
		c.pace = backoff.NewExponentialBackOff()
		c.pace.InitialInterval, c.pace.MaxInterval = 250*time.Millisecond, 30*time.Second
	}
	c.mark(p, Waiting, cause)
	c.stall(c.lane)
	c.wait(ctx, time.After(c.pace.NextBackOff()))
}

// mark records why a part waits, when that is news.
func (c *courier) mark(p *part, state State, cause error) {
	reason := c.site.Secrets.Bounded(cause.Error(), maxErrorLength)
	if p.reason == reason && state == Waiting {
		return
	}
	p.reason = reason
	c.site.Log.Warn("a reply is not delivered", "chat", c.chat, "reply", p.reply, "state", state, "error", reason)
	c.trace(p, trail.Held, string(state)+": "+reason)
	_ = c.site.Insist(func(tx *store.Tx) error { return setState(tx, p, state, reason) })
}

func (c *courier) trace(p *part, step trail.Step, detail string) {
	c.site.Trace(&chat.Envelope{ID: p.To.ReplyTo, Sender: chat.Sender{ID: p.To.User}, Reply: p.To}, step, detail)
}
