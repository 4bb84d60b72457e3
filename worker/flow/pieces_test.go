package flow

import (
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/gate"
)

func TestCaptionOnTheLastFileAddressesOnlyItsOwnAlbum(t *testing.T) {
	p, now := &pieces{open: map[speaker]whole{}}, time.Now()
	piece := func(id chat.MessageID, age time.Duration, verdict gate.Verdict) *arrival {
		return &arrival{verdict: verdict, Envelope: chat.Envelope{
			ID: id, Sender: chat.Sender{ID: "7"}, Reply: chat.Target{Chat: "g", Group: true}, Partial: true, Sent: now.Add(-age),
		}}
	}
	p.join(piece("older album", time.Minute, gate.Overheard))
	p.join(piece("first", 0, gate.Overheard))
	earlier := p.join(piece("captioned", 0, gate.Admitted))
	if len(earlier) != 1 || earlier[0].ID != "first" || earlier[0].verdict != gate.Admitted {
		t.Errorf("the caption took %+v", earlier)
	}
	for verdict, age := range map[gate.Verdict]time.Duration{gate.DeniedSender: 0, gate.Overheard: -time.Minute} {
		a := piece("later", age, verdict)
		if p.join(a); a.verdict != verdict {
			t.Errorf("%q became %q", verdict, a.verdict)
		}
	}
}
