// Package env holds the dependencies that all parts of a channel's flow share.
package env

import (
	"log/slog"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Env is one channel's share of its worker.
type Env struct {
	// Language translates what the bot says.
	lang.Language
	Channel  string
	DB       *store.DB
	Routines *routines.Group
	Log      *slog.Logger
	Secrets  *redact.Set
	Trail    *trail.Writer
}

// Trace adds a step to the trail of a message.
func (s Env) Trace(message *chat.Envelope, step trail.Step, detail string) {
	s.Trail.Add(trail.Entry{
		Channel: s.Channel,
		Chat:    string(message.Reply.Chat),
		Sender:  string(message.Sender.ID),
		Message: string(message.ID),
		Step:    step,
		Detail:  detail,
	})
}

// WriteRetrying writes what must not fail. An error means that the worker is stopping, or
// that the write can never succeed, which is logged.
func (s Env) WriteRetrying(apply func(*store.Tx) error) error {
	return s.DB.WriteRetrying(s.Routines.Context(), s.Log, apply)
}
