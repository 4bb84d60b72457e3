package turn

import (
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
)

// compose joins a prompt's blocks. Nothing goes before one of the agent's own commands.
func compose(t *Turn, brief string, draft *Draft) string {
	if t.ForAgent() && brief == "" {
		return join(append([]string{prompttext.Defuse(strings.TrimSpace(t.Message.Text)), prompttext.Reply(t.Message.Quote), prompttext.Forwards(t.Message.Forwarded)}, draft.After...))
	}
	blocks := slices.Concat([]string{brief}, t.afterSteer.blocks(), draft.Before)
	for _, in := range t.inputs {
		blocks = append(blocks, words(&in.Request)...)
	}
	return join(append(blocks, draft.After...))
}

func join(blocks []string) string {
	return strings.ToValidUTF8(prompttext.Paragraphs(blocks...), "\uFFFD")
}

// words is one message, after its quotation if it has one.
func words(r *Request) []string {
	message := &r.Message
	if r.Origin != FromChat {
		return []string{message.Text}
	}
	text := message.Text
	if message.Reply.Group || r.Conversation.Shared {
		text = prompttext.Attribute(message.Sender, text)
	}
	return []string{prompttext.Thread(message.Earlier), prompttext.Reply(message.Quote), text, prompttext.Forwards(message.Forwarded)}
}
