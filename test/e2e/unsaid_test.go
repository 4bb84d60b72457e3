package e2e_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func update(json string) string { return scripted.Do("update", json) }

func TestLaterWordsReachTheirOwnChatOnce(t *testing.T) {
	f, bot := start(t, nil)
	p, other := bot.Person(1), bot.Person(2)
	p.Ask(say("started")+"@@later(end)"+say("The build failed."), "started")
	turn(f, other, "elsewhere")
	f.Agent.Open("end")
	p.Sees("The build failed.")
	f.Reload()
	turn(f, p, "next")
	shown(t, p, "The build failed.", 1)
	shown(t, other, "The build failed.", 0)
}

func TestALaterRequestOutlivesAReload(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask(say("started")+"@@later(end)"+say("I will clean up: ")+"@@ask(make-clean)", "started")
	f.Reload()
	f.Agent.Open("end")
	request := p.Sees("make-clean")
	f.Reload()
	p.Press(request, "Allow")
	contains(t, p.Sees("allowed").Text, "I will clean up:")
	shown(t, p, "I will clean up:", 1)
}

func TestALaterRequestGetsThePresentApprovalMode(t *testing.T) {
	f, bot := start(t, rig.Keys{"approvalMode": "yolo"})
	p := bot.Person(1)
	p.Ask(say("started")+"@@later(end)@@ask(make-clean)", "started")
	f.Channels["bot"]["approvalMode"] = "default"
	f.Save()
	f.Reload()
	f.Agent.Open("end")
	p.Press(p.Sees("make-clean"), "Deny")
	p.Sees("denied")
}

func TestAShutdownCollectsLaterWords(t *testing.T) {
	f, bot := start(t, nil)
	p, other := bot.Person(1), bot.Person(2)
	p.Ask(say("started")+"@@later(end)"+say("The build failed."), "started")
	hold(f, other, "slow") // It keeps the shutdown waiting.
	var stopping sync.WaitGroup
	defer stopping.Wait()
	defer f.Agent.Open("slow")
	stopping.Go(f.Stop)
	f.Agent.Open("end")
	p.Sees("The build failed.")
}

func TestLostBackgroundWorkIsReported(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask(update(`{"sessionUpdate":"tool_call","toolCallId":"1","rawInput":{"run_in_background":true}}`)+say("started")+"@@later(end)@@crash", "started")
	f.Agent.Open("end")
	lacks(t, p.Sees("background work").Text, "/retry")
	turn(f, p, "next")
}

func TestAShutdownReportsTheBackgroundWorkThatItEnds(t *testing.T) {
	f, bot := start(t, nil)
	p, bystander := bot.Person(1), bot.Person(2)
	p.Ask(update(`{"sessionUpdate":"tool_call","toolCallId":"1","rawInput":{"run_in_background":true}}`)+say("started"), "started")
	bystander.Ask(say("done"), "done")
	f.Stop()
	shown(t, p, "background work", 1)
	shown(t, bystander, "background work", 0)
}

func TestALaterTurnPastTheBudgetIsDeliveredAndEndsTheBackgroundWork(t *testing.T) {
	for refusal, budget := range map[string]rig.Keys{"used your 1 turns": {"turnsPerHour": 1}, "a day allows": {"tokensPerDay": 10}} {
		t.Run(refusal, func(t *testing.T) {
			f, bot := start(t, rig.Keys{"budget": budget})
			p := bot.Person(1)
			p.Ask("@@usage(100)"+say("started")+"@@later(end)"+say("The build failed."), "started")
			f.Agent.Open("end")
			contains(t, p.Sees("background work").Text, refusal)
			shown(t, p, "The build failed.", 1)
			f.Agent.AwaitCalls("session/close", 1)
		})
	}
}

func TestALaterTurnCountsAgainstTheBudget(t *testing.T) {
	f, bot := start(t, rig.Keys{"budget": rig.Keys{"turnsPerHour": 2}})
	p := bot.Person(1)
	p.Ask(say("started")+"@@later(end)"+say("The build failed."), "started")
	f.Agent.Open("end")
	p.Sees("The build failed.")
	p.Ask(say("more"), "used your 2 turns")
	shown(t, p, "background work", 0)
}

func TestALaterTurnForARevokedSenderEndsTheBackgroundWork(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask(say("started")+"@@later(end)"+say("The secret"), "started")
	f.Channels["bot"]["deniedUsers"] = ids(bot, 1)
	f.Reload()
	f.Agent.Open("end")
	p.Sees("access has been revoked")
	f.Agent.AwaitCalls("session/close", 1)
	shown(t, p, "The secret", 0)
}

func TestALaterTurnCanBeStopped(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask(say("started")+"@@later(end)@@ask(make-clean)", "started")
	f.Agent.Open("end")
	p.Sees("make-clean")
	p.Ask("/stop", "Stopped.")
}

func TestALaterTurnThatDiesWithTheDaemonIsReported(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask(say("started")+"@@later(end)@@ask(make-clean)", "started")
	f.Agent.Open("end")
	p.Sees("make-clean")
	f.Kill()
	f.Start()
	lacks(t, p.Sees("a restart has interrupted it").Text, "/retry")
}

func TestSteeringJoinsTheTurnWhereTheAgentOffersIt(t *testing.T) {
	f, bot := start(t, rig.Keys{"dispatchMode": "steer"}, "-steering")
	p := bot.Person(1)
	hold(f, p, "first")
	p.Say("use tabs")
	p.Say("and be brief")
	awaitPreview(f, bot, p, "[took use tabs][took and be")
	f.Reload()
	f.Agent.Open("first")
	contains(t, p.Sees("first").Text, "[took use tabs][took and be brief]")
	turn(f, p, "next")
	ran(f, "use tabs", 0)
	ran(f, "be brief", 0)
	lacks(t, p.Transcript(), "Interrupted")
}

func TestATurnThatAMessageHasJoinedIsNotInterrupted(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"dispatchMode": "steer", "sessionScope": "chat_thread"}, "-steering")
	f.Channels["bot"]["operators"] = ids(bot, 2)
	f.Start()
	p, operator := bot.PersonIn(1, bot.Group(1)), bot.PersonIn(2, bot.Group(1))
	hold(f, p, "first")
	p.Say("use tabs")
	awaitPreview(f, bot, p, "use")
	operator.Say(say("second"))
	p.Say(say("third"))
	contains(t, p.Ask("/status", "Session").Text, "working, 2 waiting")
	f.Agent.Open("first")
	p.Sees("third")
	contains(t, p.Transcript(), "first", "second", "third")
	ran(f, "use tabs", 0)
}

func TestASteeringMessageIsParkedWithItsTurn(t *testing.T) {
	f, bot := start(t, rig.Keys{"dispatchMode": "steer"}, "-steering")
	p := bot.Person(1)
	hold(f, p, "first")
	p.Say("use tabs")
	awaitPreview(f, bot, p, "took use")
	f.Kill()
	f.Start()
	p.Sees("interrupted by a restart")
	ran(f, "use tabs", 0)
	p.Say("/retry")
	contains(t, f.Agent.Await("use tabs").Text, "first")
}

func TestSteeringByCancelKeepsTheTextAndTellsBothSides(t *testing.T) {
	for name, repeats := range map[string]int{"scripted": 0, "gemini-cli": 1} {
		t.Run(name, func(t *testing.T) {
			f, bot := start(t, rig.Keys{"dispatchMode": "steer", "instructions": "Be brief."}, "-name", name)
			p := bot.Person(1)
			p.Say("Fix the total. " + say("It is the rounding. ") + "@@wait(never)")
			awaitPreview(f, bot, p, "the rounding")
			p.Say("And the tax.")
			p.Sees("It is the rounding.")
			p.Sees("Interrupted")
			prompt := f.Agent.Await("And the tax.").Text
			contains(t, prompt, "Go on with that too")
			equal(t, "requests", strings.Count(prompt, "Fix the total."), repeats)
			equal(t, "briefings", strings.Count(prompt, "Be brief."), repeats)
			f.Agent.Open("never")
		})
	}
}

func TestAnAgentsCommandWaitsForTheTurn(t *testing.T) {
	f, bot := start(t, rig.Keys{"dispatchMode": "steer"}, "-steering")
	p := bot.Person(1)
	hold(f, p, "first")
	p.Say("/compact")
	contains(t, p.Ask("/status", "Session").Text, "working, 1 waiting")
	f.Agent.Open("first")
	p.Sees("first")
	equal(t, "prompt", f.Agent.Await("/compact").Text, "/compact")
}

func TestACommandThatIsOffNamesItsSetting(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask("/session new fix", "multiSession")
	lacks(t, p.Ask("/help", "/cancel").Text, "/sessions")
	ran(f, "/session", 0)
}

func TestModesHaveButtonsAndShortNames(t *testing.T) {
	const prefix = "https://agentclientprotocol.com/protocol/session-modes#"
	long := strings.Repeat("long-", 20)
	f, bot := prepare(t, nil, "-modes", prefix+"agent,"+prefix+"plan", "-models", "small,"+long)
	f.Channels["bot"]["operators"] = ids(bot, 1)
	f.Start()
	p := bot.Person(1)
	modes := p.Ask("/mode", "agent (current)")
	lacks(t, modes.Text, "https")
	p.Press(modes, "plan")
	p.Sees("The mode is plan")
	models := p.Ask("/model", "small (current)")
	p.Press(models, models.Buttons[0].Label)
	p.Sees("The model is " + long)
	prompt := turn(f, p, "chosen")
	equal(t, "model and mode", prompt.Model+" "+prompt.Mode, long+" "+prefix+"plan")
}

func TestAModelsRetryShowsAndItsErrorFails(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(update(`{"sessionUpdate":"session_info_update","_meta":{"codex":{"error":{"message":"Reconnecting... 1/5","willRetry":true}}}}`) +
		"@@wait(end)" + update(`{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}`) + say("High demand."))
	contains(t, awaitPreview(f, bot, p, "Trying again").Text, "Reconnecting... 1/5")
	f.Agent.Open("end")
	p.Sees("High demand.")
	contains(t, p.Sees("model failed").Text, "/retry")
}

func TestOnlyTheAgentsOwnWordsAreItsAnswer(t *testing.T) {
	_, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(say("[MODE_UPDATE] plan") + say("Mine") +
		update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"A subagent's."},"_meta":{"claudeCode":{"parentToolUseId":"t1"}}}`) +
		update(`{"sessionUpdate":"tool_call","toolCallId":"t2","title":"Read","_meta":{"claudeCode":{"parentToolUseId":"t1"}}}`) + say(" alone."))
	equal(t, "answer", p.Sees("alone").Text, "Mine alone.")
}

func TestPreviewShowsTodosAndStepsAndNarrationIsFolded(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(update(`{"sessionUpdate":"plan","entries":[{"content":"Read it","status":"completed"},{"content":"Fix it","status":"in_progress"}]}`) +
		say("Let me look.") + "@@tool(Read main.go)@@wait(end)" + say("It is fixed."))
	contains(t, awaitPreview(f, bot, p, "✓ Read main.go").Text, "1 of 2 done", "✓ Read it", "▸ Fix it")
	f.Agent.Open("end")
	equal(t, "answer", p.Sees("It is fixed.").Source, "<blockquote expandable>Let me look.</blockquote>\n\nIt is fixed.")
}

func TestPreviewsCanBeTurnedOff(t *testing.T) {
	f, bot := start(t, rig.Keys{"previews": false})
	p := bot.Person(1)
	hold(f, p, "slow")
	f.Must(bot.AwaitCalls(f.Context(), fake.Typing, 2)) // The second comes well after a preview would have.
	equal(t, "messages", len(bot.Messages(p.Place)), 0)
	f.Agent.Open("slow")
	p.Sees("slow")
}
