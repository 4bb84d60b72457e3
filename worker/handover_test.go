package worker_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// A stopping worker has let go of its turns, so it would answer that none runs.
func TestCommandThatMeetsAStoppingWorkerIsLeftToTheNext(t *testing.T) {
	r := newRig(t)
	r.start()
	r.say("@@wait(gate)")
	r.agent.Await("@@wait")
	r.stop()
	batch := chat.Batch{Envelopes: []chat.Envelope{{ID: "late", Sender: chat.Sender{ID: "7"}, Reply: chat.Target{Chat: "c7"}, Text: "/cancel"}}}
	if err := r.inbox.Accept(t.Context(), batch); err == nil {
		t.Error("the messages after it would overtake the command")
	}
	r.startWorker()
	r.must(r.inbox.Accept(t.Context(), batch)) // as redelivered
	if got := receive(r, r.sent).Text; got != "Stopped." {
		t.Errorf("the chat was told %q", got)
	}
}
