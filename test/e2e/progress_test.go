package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func awaitPreview(f *rig.Fleet, bot *rig.Bot, p *rig.Person, want string) fake.Message {
	f.T.Helper()
	preview, err := bot.Await(f.Context(), p.Place, func(m fake.Message) bool { return rig.IsPreview(m) && strings.Contains(m.Text, want) })
	f.Must(err)
	return preview
}

func awaitNoPreview(f *rig.Fleet, bot *rig.Bot, p *rig.Person) {
	f.T.Helper()
	f.Must(bot.AwaitAll(f.Context(), p.Place, func(all []fake.Message) bool { return !slices.ContainsFunc(all, rig.IsPreview) }))
}

func TestOnePreviewLastsAcrossAReloadAndGivesWayToTheAnswer(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(say("first words ") + "@@wait(more)" + say("more words ") + "@@wait(end)" + say("last"))
	preview := awaitPreview(f, bot, p, "first words")
	equal(t, "silent", preview.Silent, true)
	f.Must(bot.AwaitCalls(f.Context(), fake.Typing, 1))
	f.Reload()
	f.Agent.Open("more")
	equal(t, "message", awaitPreview(f, bot, p, "more words").ID, preview.ID)
	f.Agent.Open("end")
	equal(t, "silent answer", p.Sees("first words more words last").Silent, false)
	awaitNoPreview(f, bot, p)
	equal(t, "messages", len(bot.Messages(p.Place)), 1)
}

func TestPreviewShowsTheToolAndStopsTheTurn(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(say("Half done.") + "@@ask(make-release)")
	p.Press(awaitPreview(f, bot, p, "Working: "), "Stop")
	p.Sees("Stopped.")
	awaitNoPreview(f, bot, p)
	shown(t, p, "Half done.", 1)
}

func TestPreviewOfAnInterruptedTurnIsRemoved(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	hold(f, p, "slow")
	awaitPreview(f, bot, p, "")
	f.Reload() // A stopping worker has stored the preview's ID.
	f.Kill()
	f.Start()
	p.Sees("interrupted")
	awaitNoPreview(f, bot, p)
}

func TestOperatorsChooseModelAndMode(t *testing.T) {
	f, bot := prepare(t, nil, "-models", "small,large", "-modes", "default,plan")
	f.Channels["bot"]["operators"] = ids(bot, 1)
	f.Start()
	p := bot.Person(1)
	contains(t, p.Ask("/model", "large").Text, "small", "(current)")
	p.Ask("/model huge", "no such model")
	p.Ask("/model LARGE", "The model is large")
	p.Ask("/mode plan", "The mode is plan")
	f.Stop()
	f.Start()
	prompt := turn(f, p, "chosen")
	equal(t, "model and mode", prompt.Model+" "+prompt.Mode, "large plan")
	prompt = turn(f, bot.Person(2), "other")
	equal(t, "another's model and mode", prompt.Model+" "+prompt.Mode, "small default")
}

func TestSideQuestionLeavesTheTurnAlone(t *testing.T) {
	f, bot := start(t, rig.Keys{"dispatchMode": "steer", "approvalMode": "yolo"})
	p := bot.Person(1)
	p.Ask("/btw", "Add the question")
	p.Ask("/btw @@ask(rm)", "[btw] denied")
	main := hold(f, p, "gate")
	p.Say("/btw how far?")
	side := f.Agent.Await("how far?")
	contains(t, side.Text, "side question", main.Text)
	equal(t, "same session", side.Session == main.Session, false)
	f.Agent.Open("gate")
	p.Sees("[btw] gate")
	p.Await("the turn's own answer", func(m fake.Message) bool { return m.Text == "gate" })
}
