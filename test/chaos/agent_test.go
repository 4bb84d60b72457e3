package chaos_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestMessageOutlastsAnAgentThatDiesBeforeItsPrompt(t *testing.T) {
	f := rig.New(t, "-load-gate", "load")
	ann := f.Telegram("ops", nil).Person(1)
	f.Start()
	ann.Ask("@@crash", "/retry")
	ann.Say("@@say(finished)")
	f.Must(syscall.Kill(f.Agent.AwaitCalls("session/load", 1)[0].PID, syscall.SIGKILL))
	f.Agent.AwaitCalls("initialize", 3)
	f.Agent.Open("load")

	ann.Sees("finished")
	if got := ann.Transcript(); strings.Count(got, "/retry") != 1 {
		t.Errorf("the chat shows %q", got)
	}
}
