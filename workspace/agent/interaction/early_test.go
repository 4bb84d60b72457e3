package interaction

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func TestARequestWaitsForItsCallsInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAsker(t)
		for _, id := range []string{"answered", "forgotten"} {
			askAsOpenCode(a, id)
		}
		a.Update(acp.Update{Kind: acp.UpdateToolChange, Raw: `{"toolCallId":"answered","status":"in_progress","rawInput":{"workdir":"/etc"}}`})
		if open := a.List(); len(open) != 1 || open[0].GetDetail() != "make\nworkdir: /etc" || len(open[0].GetCommand().GetWords()) > 0 {
			t.Fatalf("after the input: %v", open)
		}
		time.Sleep(inputWait)
		synctest.Wait()
		if open := a.List(); len(open) != 2 || open[1].GetDetail() != "make" {
			t.Fatalf("after the wait: %v", open)
		}
		askAsOpenCode(a, "late")
		a.Close()
		for range 3 {
			a.got(cancelled)
		}
	})
}

func askAsOpenCode(a *asker, id string) {
	a.send(a.t.Context(), acp.MethodPermission, `{"toolCall":{"toolCallId":"`+id+`","kind":"execute","status":"pending","rawInput":{"command":"make"}},
		"options":[{"optionId":"once","kind":"allow_once"},{"optionId":"always","kind":"allow_always"},{"optionId":"reject","kind":"reject_once"}]}`)
}
