package service_test

import (
	"slices"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestStoppedChannelTellsItsChatsAndLeavesOtherTurnsAlone(t *testing.T) {
	f := rig.New(t)
	going, staying := f.Telegram("going", nil), f.Telegram("staying", nil)
	f.Start()
	cut, spared := going.Person(1), staying.Person(1)
	cut.Say("@@tool(thinking) @@wait(never)")
	cut.Await("the preview", rig.IsPreview)
	hold(f, spared, "spared")
	begin(f, "set", "staying").ends(0)
	cut.Sees("stopped")
	if slices.ContainsFunc(going.Messages(cut.Place), rig.IsPreview) {
		t.Error("the chat still shows a turn at work")
	}
	f.Agent.Open("spared")
	spared.Sees("spared")
}
