// Package btw answers a side question in a session of its own, which is told
// what the running turn is doing and may change nothing.
package btw

import (
	"context"
	"strings"

	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
)

const maxContext = 4000

// Asker answers /btw.
type Asker struct{ Turns *turn.Engine }

// Commands returns the feature's rows.
func (a Asker) Commands() []command.Spec {
	return []command.Spec{{Name: "btw", Args: "QUESTION", Help: "Ask on the side, without disturbing the turn", Run: a.ask}}
}

func (a Asker) ask(_ context.Context, call command.Call) (command.Reply, error) {
	if call.Args == "" {
		return call.Say("Add the question, as in `/btw what does this error mean?`")
	}
	request := turn.Request{
		Origin: "aside", ReadOnly: true, Ephemeral: true,
		Conversation: call.Conversation.Branch("aside", string(call.Message.Sender.ID)),
		Message:      call.Message,
	}
	request.Conversation.Label = strings.TrimSpace(call.Conversation.Label + " [btw]")
	request.Message.Text = a.prompt(call)
	if a.Turns.Room(request.Conversation) <= 0 {
		return call.Say("Too many questions are waiting. Ask again when some are answered.")
	}
	return command.Reply{}, a.Turns.SubmitOnce(call.Key, request)
}

func (a Asker) prompt(call command.Call) string {
	blocks := []string{"[This is a side question. Answer it briefly, and change nothing.]"}
	// In a session that spans chats, another chat's turn is not this one's business.
	if t, _ := a.Turns.State(call.Conversation); t != nil && t.Message.Reply.Chat == call.Message.Reply.Chat {
		blocks = append(blocks, "[Another session is working on this request:]\n"+prompttext.Defuse(prompttext.Cut(t.Message.Text, maxContext)))
		if text := t.Text(); text != "" {
			blocks = append(blocks, "[Its answer so far ends:]\n"+prompttext.Defuse(text[max(0, len(text)-maxContext):]))
		}
	}
	if quoted := prompttext.Reply(call.Message.Quote); quoted != "" {
		blocks = append(blocks, quoted)
	}
	return strings.Join(append(blocks, "[The question:]\n"+prompttext.Defuse(call.Args)), "\n\n")
}
