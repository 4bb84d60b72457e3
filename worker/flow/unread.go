package flow

import (
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
)

// partlyRead takes a message of which the adapter could not read all, and tells its sender.
func (s *batchTx) partlyRead(message *chat.Envelope, stale bool) error {
	kinds := strings.Join(slices.Compact(slices.Sorted(slices.Values(message.Unread))), ", ")
	kinds = render.Escape(prompttext.Cut(kinds, 200))
	if turn.Size(message) == 0 && len(message.Attachments) == 0 {
		return s.refuse(message, "unreadable", s.env.T("I cannot read that message (%s). Send it as text or as a file.", kinds))
	}
	if !s.outbox.Full(message.Reply.Chat) {
		text := s.env.T("I cannot read a part of that message (%s), so the agent gets only the rest.", kinds)
		if err := s.outbox.EnqueueTx(s.tx, outbox.Message{To: message.Reply, Text: text}); err != nil {
			return err
		}
	}
	return s.request(message, stale)
}
