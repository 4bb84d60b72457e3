package e2e_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestThePracticeFixTakesOneTapForEachKindOfRequest(t *testing.T) {
	f, bot := start(t, rig.Keys{"agent": "practice"})
	p := bot.Person(1)
	p.Press(p.Ask("fix", "Round the total"), "Approve")
	edit := p.Sees("checkout/total.go")
	contains(t, edit.Text, "-\treturn sum", "+\treturn round(sum)")
	awaitPreview(f, bot, p, "▸ Fix the rounding of the total")
	p.Press(edit, "Allow all edits")
	p.Press(p.Sees("go test ./checkout"), "Always allow")
	contains(t, p.Sees("That is how a fix goes").Source, "<blockquote expandable>The total rounds")
	awaitNoPreview(f, bot, p)
	equal(t, "messages", len(bot.Messages(p.Place)), 4)
	_, err := os.Stat(filepath.Join(f.Workspaces[0], "checkout"))
	equal(t, "the edits were only pretended", errors.Is(err, fs.ErrNotExist), true)
}

func TestThePracticeAgentAsksIsSteeredAndSpeaksLater(t *testing.T) {
	f, bot := start(t, rig.Keys{"agent": "practice", "dispatchMode": "steer"})
	p := bot.Person(1)
	p.Press(p.Ask("question", "Which database"), "SQLite")
	p.Sees("SQLite it is")
	p.Ask("edit", "total.go")
	p.Ask("no", "You said no")
	p.Say("count")
	awaitPreview(f, bot, p, "1, ")
	contains(t, p.Ask("faster", "with nothing cancelled").Text, "1, ")
	p.Ask("later", "in the background")
	p.Sees("The pretend build has passed.")
}
