package turn

import (
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/worker/quote"
)

const (
	maxQuote  = 500
	steerNote = "[The previous request was cancelled. Follow the message below instead.]"
)

// compose joins a prompt's blocks. The agent's own commands go bare.
func compose(t *Turn, brief string, draft *Draft) string {
	if t.forAgent() && brief == "" {
		return quote.Defuse(strings.TrimSpace(t.Message.Text))
	}
	blocks := []string{brief}
	if t.afterSteer {
		blocks = append(blocks, steerNote)
	}
	blocks = append(blocks, draft.Before...)
	for _, in := range t.inputs {
		blocks = append(blocks, words(&in.Request)...)
	}
	blocks = append(blocks, draft.After...)
	blocks = slices.DeleteFunc(blocks, func(block string) bool { return block == "" })
	return strings.ToValidUTF8(strings.Join(blocks, "\n\n"), "\uFFFD")
}

// words is one message, after its quotation if it has one.
func words(r *Request) []string {
	message := &r.Message
	if r.Origin != FromChat {
		return []string{message.Text}
	}
	var blocks []string
	if q := message.Quote; q != nil && q.Text != "" {
		to := "a message"
		if author := quote.Line(q.Author, 64); author != "" {
			to = `"` + author + `"`
		}
		blocks = append(blocks, "[Replying to "+to+`: "`+quote.Line(q.Text, maxQuote)+`"]`)
	}
	if message.Reply.Group || r.Conversation.Shared {
		return append(blocks, quote.Attribute(message.Sender, message.Text))
	}
	return append(blocks, message.Text)
}
