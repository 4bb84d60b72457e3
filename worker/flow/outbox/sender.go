package outbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	sendTimeout   = 30 * time.Second
	uploadTimeout = 5 * time.Minute
	// StopGrace is how long a request in flight may hold up a stopping worker.
	StopGrace = 5 * time.Second
	// maxUploadTries keeps a file that always fails from blocking its chat.
	maxUploadTries = 8
	// maxHolds does the same for a part that stays held although the chat has written twice.
	maxHolds       = 3
	maxErrorLength = 300
)

// sender is the goroutine of one queue. Only it touches a queued part's
// unexported state.
type sender struct {
	*Outbox
	chat      chat.ID
	chatQueue *chatQueue
	pace      *backoff.ExponentialBackOff
	// expired is set once a handle has stopped working; the later parts' handles
	// are then likely to be stale too.
	expired bool
}

func (s *sender) run(ctx context.Context) {
	for ctx.Err() == nil {
		p, heard := s.front(s.chat, s.chatQueue)
		switch {
		case p == nil:
			return
		case p.held:
			s.expired = true
			s.stall(s.chatQueue)
			s.wait(ctx, nil)
			p.held = false
		case s.awaitPermission(ctx):
			if s.expired && heard.SamePlace(p.To) {
				p.To.Handle, p.To.ReplyTo = heard.Handle, heard.ReplyTo
			}
			s.try(ctx, p)
		}
	}
}

// awaitPermission reports whether a send may start now. If it had to wait, it
// returns false, since the queue may have changed.
func (s *sender) awaitPermission(ctx context.Context) bool {
	if !routines.Closed(s.connected) {
		s.stall(s.chatQueue)
		select {
		case <-s.connected:
		case <-ctx.Done():
		}
		return false
	}
	if left := s.pauseLeft(s.chat); left > 0 {
		s.stall(s.chatQueue)
		routines.Sleep(ctx, left)
		return false
	}
	return true
}

// wait returns on a wake, on timeout or when the worker stops.
func (s *sender) wait(ctx context.Context, timeout <-chan time.Time) {
	select {
	case <-s.chatQueue.wake:
	case <-timeout:
	case <-ctx.Done():
	}
}

func (s *sender) try(ctx context.Context, p *part) {
	select {
	case s.slots <- struct{}{}:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return
	}
	began := time.Now()
	slow := time.AfterFunc(slowSend, func() { <-s.slots })
	s.chatQueue.sending.Store(p)
	err := s.send(ctx, p)
	if slow.Stop() {
		<-s.slots
	}
	if err == nil {
		s.delivered(p)
	}
	if s.chatQueue.sending.Store(nil); err == nil {
		return
	}
	p.tries++
	failure := chat.Classify(err)
	switch failure.Fault {
	case chat.Passing, chat.Unauthorized:
		if errors.Is(err, chat.ErrIntercepted) {
			s.intercepted(ctx, p, began, err)
		} else {
			s.retryLater(ctx, p, err)
		}
	case chat.Unconfirmed:
		s.unconfirmed(ctx, p, began, err)
	case chat.Limited:
		s.pause(s.chat, failure.Wait)
		s.mark(p, Waiting, err)
	case chat.Held:
		if p.holds++; p.holds == maxHolds {
			s.refused(ctx, p, err)
			return
		}
		p.held = true
		s.mark(p, Held, err)
	case chat.Moved:
		record := func(tx *store.Tx) error { return s.aliases.Record(tx, s.chat, failure.MovedTo) }
		if failure.MovedTo == s.aliases.Current(s.chat) || s.env.WriteRetrying(record) != nil && ctx.Err() == nil {
			s.refused(ctx, p, err)
		}
	case chat.BadMarkup, chat.Refused:
		if p.plain || p.File != nil || failure.Fault == chat.Refused && p.Plain == "" {
			s.refused(ctx, p, err)
		}
		p.plain = true
	}
}

func (s *sender) send(ctx context.Context, p *part) error {
	to, key := s.address(p.To), p.key(s.env.Channel)
	if p.File == nil {
		ctx, cancel := routines.WithGrace(ctx, StopGrace, sendTimeout)
		defer cancel()
		out := chat.Part{Text: p.Text, Plain: p.plain, Buttons: p.Buttons, Form: p.Form, Key: key, Unconfirmed: p.unconfirmed}
		if p.plain {
			out.Text = cmp.Or(p.Plain, p.Text)
		}
		return s.deliver(ctx, p, to, out)
	}
	uploader, ok := s.adapter.(chat.Uploader)
	if !ok {
		return &chat.Error{Fault: chat.Refused, Err: errors.New("this platform takes no files")}
	}
	ctx, cancel := routines.WithGrace(ctx, StopGrace, uploadTimeout)
	defer cancel()
	file := *p.File
	file.Key = key
	return uploader.Upload(ctx, to, file)
}

func (o *Outbox) address(to chat.Target) chat.Target {
	to.Chat = o.aliases.Current(to.Chat)
	return to
}

func (s *sender) delivered(p *part) {
	_ = s.env.WriteRetrying(func(tx *store.Tx) error { // A row that stays is sent again by the next worker.
		return errors.Join(remove(tx, p), s.saveReceipt(tx, p), conversation.Sources(s.env.Channel).Record(tx, p.To, p.sent, p.Source))
	})
	s.pace = nil
	s.advance(s.chatQueue, p)
	if p.Index == p.Count-1 {
		p.settle(nil)
		s.trace(p, trail.Delivered, "")
	}
}

func (s *sender) retryLater(ctx context.Context, p *part, cause error) {
	if p.File != nil && p.tries >= maxUploadTries {
		s.refused(ctx, p, cause)
		return
	}
	s.backOff(ctx, p, cause)
}

func (s *sender) backOff(ctx context.Context, p *part, cause error) {
	if s.pace == nil {
		s.pace = backoff.NewExponentialBackOff()
		s.pace.InitialInterval, s.pace.MaxInterval = 250*time.Millisecond, 30*time.Second
	}
	s.mark(p, Waiting, cause)
	s.stall(s.chatQueue)
	s.wait(ctx, time.After(s.pace.NextBackOff()))
}

// mark records why a part waits, when that is news.
func (s *sender) mark(p *part, state State, cause error) {
	reason := s.env.Secrets.Bounded(cause.Error(), maxErrorLength)
	if p.reason == reason && state == Waiting {
		return
	}
	p.reason = reason
	s.env.Log.Warn("a reply is not delivered", "chat", s.chat, "reply", p.reply, "state", state, "error", reason)
	s.trace(p, trail.Held, string(state)+": "+reason)
	_ = s.env.WriteRetrying(func(tx *store.Tx) error { return setState(tx, p, state, reason) })
}

func (s *sender) trace(p *part, step trail.Step, detail string) {
	s.env.Trace(&chat.Envelope{ID: p.To.ReplyTo, Sender: chat.Sender{ID: p.To.User}, Reply: p.To}, step, detail)
}
