package feishu

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	messageEvent   = "im.message.receive_v1"
	pressEvent     = "card.action.trigger"
	challengeEvent = "url_verification"
)

// event is what Feishu pushes, by either way.
type event struct {
	// Type, Token and Challenge are set in the check of a webhook's address.
	Type      string `json:"type"`
	Token     string `json:"token"`
	Challenge string `json:"challenge"`
	Header    struct {
		ID      chat.MessageID `json:"event_id"`
		Type    string         `json:"event_type"`
		Token   string         `json:"token"`
		Created timestamp      `json:"create_time"`
	} `json:"header"`
	Body json.RawMessage `json:"event"`
}

// timestamp counts milliseconds, or in a button press microseconds.
type timestamp string

func (t timestamp) time() time.Time {
	n, err := strconv.ParseInt(string(t), 10, 64)
	switch {
	case err != nil:
		return time.Time{}
	case n > 1e14:
		return time.UnixMicro(n)
	}
	return time.UnixMilli(n)
}

type user struct {
	OpenID chat.UserID `json:"open_id"`
}

type received struct {
	Sender struct {
		ID   user   `json:"sender_id"`
		Type string `json:"sender_type"`
	} `json:"sender"`
	Message struct {
		ID       chat.MessageID `json:"message_id"`
		Root     chat.MessageID `json:"root_id"`
		Parent   chat.MessageID `json:"parent_id"`
		Chat     chat.ID        `json:"chat_id"`
		ChatType string         `json:"chat_type"`
		Thread   chat.ThreadID  `json:"thread_id"`
		Created  timestamp      `json:"create_time"`
		Type     string         `json:"message_type"`
		Content  string         `json:"content"`
		Mentions []struct {
			mention
			ID user `json:"id"`
		} `json:"mentions"`
	} `json:"message"`
}

type pressed struct {
	Operator user `json:"operator"`
	Action   struct {
		Value action `json:"value"`
	} `json:"action"`
	Context struct {
		Card chat.MessageID `json:"open_message_id"`
		Chat chat.ID        `json:"open_chat_id"`
	} `json:"context"`
}

// stored is a message as the API returns it.
type stored struct {
	ID      chat.MessageID `json:"message_id"`
	Type    string         `json:"msg_type"`
	Deleted bool           `json:"deleted"`
	Sender  struct {
		ID   string `json:"id"`
		Name string `json:"sender_name"`
	} `json:"sender"`
	Body struct {
		Content string `json:"content"`
	} `json:"body"`
	Mentions []mention `json:"mentions"`
}

type storedList struct {
	Items []stored `json:"items"`
}
