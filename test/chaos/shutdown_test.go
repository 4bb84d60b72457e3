package chaos_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestTurnFinishesWhenSIGTERMFindsNoWorker(t *testing.T) {
	f := rig.New(t)
	ann := f.Telegram("ops", nil).Person(1)
	f.Start()
	ann.Say("@@wait(go) @@say(finished)")
	f.Agent.Await("finished")
	f.KillWorker("ops")
	f.Must(syscall.Kill(f.Worker("ops").PID, syscall.SIGKILL)) // The second restart is not at once.
	f.AwaitWorker("the second crash", func(w api.Worker) bool { return w.RestartCount > 1 || w.RestartCount == 1 && w.PID == 0 })

	f.Agent.Open("go")
	f.Stop()
	if got := ann.Transcript(); strings.TrimSpace(got) != "finished" {
		t.Errorf("the chat shows %q", got)
	}
}
