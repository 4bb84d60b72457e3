package flow

import (
	"maps"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
)

const (
	// pieceGap allows for platforms whose timestamps are whole seconds.
	pieceGap = 2 * partialHold
	maxEarly = 10
)

// pieces extends a mention to the whole of an album or a cut-up text, since only
// one of its messages carries it.
type pieces struct {
	mu   sync.Mutex
	open map[speaker]whole
}

type speaker struct {
	chat   chat.ID
	thread chat.ThreadID
	sender chat.UserID
}

// whole is a message of which more may follow.
type whole struct {
	// sent and seen are those of its latest piece.
	sent, seen time.Time
	addressed  bool
	// early holds the files that came before the caption.
	early []arrival
}

// join admits a if it continues an addressed message, and returns the earlier
// pieces that a has turned out to address.
func (p *pieces) join(a *arrival) (earlier []arrival) {
	if !a.Reply.Group || a.Pressed || a.Replaces != "" || a.verdict != gate.Admitted && a.verdict != gate.Overheard {
		return nil
	}
	who := speaker{a.Reply.Chat, a.Reply.Thread, a.Sender.ID}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.open, func(_ speaker, w whole) bool { return time.Since(w.seen) > pieceGap })
	w := p.open[who]
	delete(p.open, who)
	if a.Sent.Sub(w.sent) > pieceGap { // A backlog arrives at once, however it was spaced.
		w = whole{}
	}
	if w.addressed {
		a.verdict = gate.Admitted
	}
	if !a.Partial {
		return nil
	}
	w.sent, w.seen, w.addressed = a.Sent, time.Now(), a.verdict == gate.Admitted
	switch {
	case w.addressed:
		earlier, w.early = w.early, nil
	case a.Text == "" && len(w.early) < maxEarly:
		w.early = append(w.early, arrival{a.Envelope, gate.Admitted, a.key})
	}
	p.open[who] = w
	return earlier
}
