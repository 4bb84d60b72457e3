package telegram

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"
)

// describe puts into words what has neither text nor file.
func describe(m *message) string {
	switch {
	case m.Sticker != nil:
		return m.Sticker.Emoji
	case m.Location != nil:
		return fmt.Sprintf("Location: %v, %v", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("Contact: %s, %s", m.Contact.FirstName, m.Contact.PhoneNumber)
	case m.Checklist != nil:
		lines := []string{"Checklist: " + m.Checklist.Title}
		for _, task := range m.Checklist.Tasks {
			box := "- [ ] "
			if task.CompletionDate != 0 {
				box = "- [x] "
			}
			lines = append(lines, box+task.Text)
		}
		return strings.Join(lines, "\n")
	case m.Poll != nil:
		lines := []string{"Poll: " + m.Poll.Question}
		for _, option := range m.Poll.Options {
			lines = append(lines, "- "+option.Text)
		}
		return strings.Join(lines, "\n")
	case m.RichMessage != nil:
		if rich := new(gotgbot.RichMessage); json.Unmarshal(m.RichMessage, rich) == nil {
			return rich.PlainText()
		}
	}
	return ""
}

// notContent starts the names of a message's members that nobody sent as content: what
// describes any message, and the notices that a private chat can have.
const notContent = "message_ direct_message from sender_ receiver_ ephemeral_ date guest_ business_ chat forward_ is_ reply_ " +
	"external_reply quote via_bot edit_date has_ media_group_id author_signature paid_star_count paid_message_ effect_id " +
	"link_preview_options suggested_post_ caption show_caption_ entities " +
	"pinned_message write_access_allowed connected_website forum_topic_ general_forum_ checklist_tasks_ poll_option_ " +
	"proximity_alert_ gift unique_gift successful_payment refunded_payment managed_bot_"

// unreadKinds names what the message of an update holds, when none of it could be read.
// Telegram gives no kind; the name of the member stands for it.
func unreadKinds(rawUpdate []byte) []string {
	var members struct {
		Message map[string]json.RawMessage `json:"message"`
	}
	_ = json.Unmarshal(rawUpdate, &members) // It has been read once already.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(members.Message)), func(name string) bool {
		return slices.ContainsFunc(strings.Fields(notContent), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}
