package flow

import (
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/task"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/store"
)

// routeReplies sends a reply to an answer to the conversation that gave it, and leaves
// every other message to next.
func routeReplies(channel string, tasks *task.Catalog, next routeFunc) routeFunc {
	return func(tx *store.Tx, message *chat.Envelope) (conversation.Conversation, error) {
		source, err := conversation.Sources(channel).RepliedTo(tx, message)
		if err != nil {
			return conversation.Conversation{}, err
		}
		if source == nil {
			return next(tx, message)
		}
		c := source.Conversation
		c.Shared = c.Shared || source.Owner == "" && message.Reply.Group
		if closed, err := tasks.Closed(tx, message, c); !closed {
			return c, err
		}
		return next(tx, message)
	}
}
