package turn

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// A prompt that the daemon can never take would block its conversation for good.
func TestFullQueueOfLongMessagesIsSplitIntoTurns(t *testing.T) {
	long := &input{Request: Request{Mode: config.Collect, Message: chat.Envelope{Text: strings.Repeat("x", 1<<20)}}}
	waiting := make([]*input, MaxWaiting)
	for i := range waiting {
		waiting[i] = long
	}
	if count, _ := nextTurn(waiting); count != 8 {
		t.Errorf("one turn has %d MiB of messages, want 8", count)
	}
}
