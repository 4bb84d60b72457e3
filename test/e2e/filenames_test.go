package e2e_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/wecom"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestFileThatOnlyItsDownloadNamesKeepsThatName(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	bot := f.Add("bot", wecom.Start(wecom.Options{}), nil)
	f.Start()
	in := bot.Person(1).Inbound("")
	in.Files = []fake.File{{Name: "季度报告.csv", MIME: "text/csv", Data: []byte("a,b\n")}}
	bot.Say(in)
	contains(t, f.Agent.Await("Attached file").Text, "/季度报告.csv]")
}
