package e2e_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestAnswerThatRendersToNothingIsStillAnswered(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	for _, text := range []string{"[ref]: https://example.com", "#", "```\n```", ">"} {
		p.Say(say(text))
		p.Say(say("next"))
		if p.Sees("").Text == "next" {
			t.Errorf("the answer %q left the chat with nothing", text)
			continue
		}
		p.Sees("next")
	}
}

func TestWorktreeTaskSendsItsOwnFiles(t *testing.T) {
	f, bot := start(t, rig.Keys{"multiSession": true})
	p := bot.Person(1)
	git(f, f.Workspaces[0], "init")
	git(f, f.Workspaces[0], "commit", "--allow-empty", "-m", "Start")
	p.Ask("/session new a --worktree", "Started")
	lacks(t, p.Ask("@@write(report.txt=done)"+say("here\n[FILE: report.txt]"), "here").Text, "not sent")
	equal(t, "content", string(p.Sees("[a]").File.Data), "done")
}
