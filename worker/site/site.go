// Package site holds what every part of one channel's flow stands on.
package site

import (
	"log/slog"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/crew"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Site is one channel's share of its worker.
type Site struct {
	Channel string
	DB      *store.DB
	Crew    *crew.Crew
	Log     *slog.Logger
	Secrets *redact.Set
	Trail   *trail.Writer
}

// Trace adds a step to the trail of a message.
func (s Site) Trace(message *chat.Envelope, step trail.Step, detail string) {
	s.Trail.Add(trail.Entry{
		Channel: s.Channel,
		Chat:    string(message.Reply.Chat),
		Sender:  string(message.Sender.ID),
		Message: string(message.ID),
		Step:    step,
		Detail:  detail,
	})
}

// Insist writes what must not fail. An error means that the worker is stopping, or
// that the write can never succeed, which is logged.
func (s Site) Insist(apply func(*store.Tx) error) error {
	return s.DB.Insist(s.Crew.Context(), s.Log, apply)
}
