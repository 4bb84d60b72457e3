package conversation

import (
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// SourcesTable has the sources of sent messages. Another bot's message IDs may be the same.
var SourcesTable = store.Table{Name: "sources", Keep: 30 * store.Day, PerBot: true}

// Source is the conversation that gave an answer.
type Source struct {
	Conversation Conversation `json:"conversation"`
	// Owner is whose it is. A webhook's has none, and is open to all who are let into its chat.
	Owner chat.UserID `json:"owner,omitempty"`
}

// Sources is the table of the channel with this name.
type Sources string

// Record notes the source of a sent message, if it has one and the platform gave it an ID.
func (s Sources) Record(tx *store.Tx, to chat.Target, id chat.MessageID, source *Source) error {
	if source == nil || id == "" {
		return nil
	}
	return tx.Exec("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", string(s), to.Chat, id, store.AsJSON(source), store.Now())
}

// RepliedTo returns the source of the answer that a message quotes, or else of the one that
// its thread is under. It is nil if there is none, or the sender may not join it.
func (s Sources) RepliedTo(tx *store.Tx, message *chat.Envelope) (*Source, error) {
	id := chat.MessageID(message.Reply.Thread)
	if quote := message.Quote; quote != nil && quote.ID != "" {
		id = quote.ID
	}
	if id == "" || message.Confidential {
		return nil, nil
	}
	// An unattended answer may have named a direct chat by its person's ID.
	alias := message.Reply.Chat
	if !message.Reply.Group {
		alias = chat.ID(message.Sender.ID)
	}
	var source Source
	err := tx.Row("SELECT source FROM sources WHERE channel = ? AND chat IN (?, ?) AND message = ?",
		string(s), message.Reply.Chat, alias, id).Scan(store.AsJSON(&source))
	if err != nil || source.Conversation.Key == "" || source.Owner != "" && source.Owner != message.Sender.ID {
		return nil, err
	}
	return &source, nil
}
