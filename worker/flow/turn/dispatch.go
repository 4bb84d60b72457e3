package turn

import (
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// maxJoined bounds a turn's text, in bytes, well below what a call to the daemon can carry.
const maxJoined = 8 << 20

// steers reports whether a new message joins or cancels the running turn. One from
// another chat or thread waits, since those who await the answer would not see
// why it stopped. So do a bare forward and the agent's own commands, which are no
// new instruction.
func steers(next, running *Request) bool {
	return next.Mode == config.Steer && next.Origin == FromChat && running.Origin == FromChat && !next.ForAgent() &&
		(next.Message.Text != "" || len(next.Message.Forwarded) == 0) && next.Message.Reply.SamePlace(running.Message.Reply) &&
		running.ControlledBy(Actor{next.Message.Sender.ID, next.Operator})
}

// nextTurn says how many of the waiting inputs form the next turn, and when it
// may start. There must be at least one.
func nextTurn(waiting []*input) (count int, due time.Time) {
	count = 1
	for size := Size(&waiting[0].Message); count < len(waiting); count++ {
		next := waiting[count]
		if size += Size(&next.Message); size > maxJoined || !joins(waiting[count-1], next) {
			break
		}
	}
	last := waiting[count-1]
	return count, last.received.Add(last.Hold)
}

// joins reports whether two neighbours in a queue share a turn. A turn has one
// sender, who controls it, and one reply address.
func joins(first, second *input) bool {
	if first.Origin != FromChat || second.Origin != FromChat || first.ForAgent() || second.ForAgent() ||
		first.Message.Sender.ID != second.Message.Sender.ID || !first.Message.Reply.SamePlace(second.Message.Reply) {
		return false
	}
	return second.Mode != config.Followup || second.received.Sub(first.received) < first.Hold
}

// Size is how many bytes of text a message adds to a prompt.
func Size(message *chat.Envelope) int {
	size := len(message.Text)
	for _, q := range message.Forwarded {
		size += len(q.Text)
	}
	return size
}
