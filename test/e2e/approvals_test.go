package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// revised waits until a message that the person has seen says want, and returns it.
func revised(f *rig.Fleet, bot *rig.Bot, p *rig.Person, m fake.Message, want string) (now fake.Message) {
	f.T.Helper()
	err := bot.AwaitAll(f.Context(), p.Place, func(all []fake.Message) bool {
		if i := slices.IndexFunc(all, func(other fake.Message) bool { return other.ID == m.ID }); i >= 0 {
			now = all[i]
		}
		return strings.Contains(now.Text, want) || slices.ContainsFunc(now.Buttons, func(b chat.Button) bool { return b.Label == want })
	})
	if err != nil {
		f.T.Fatalf("the message never said %q, but:\n%s", want, now.Text)
	}
	return now
}

func askEdit(path, before, after string) string {
	return scripted.Do("call", fmt.Sprintf(`{"kind":"edit","title":"Edit","content":[{"type":"diff","path":%q,"oldText":%q,"newText":%q}]}`, path, before, after))
}

func askForm(properties string) string {
	return scripted.Do("client", `elicitation/create {"mode":"form","message":"Setting up","requestedSchema":{"type":"object","properties":{`+properties+`}}}`)
}

func askPlan(text string) string {
	return scripted.Do("call", fmt.Sprintf(`{"kind":"switch_mode","title":"Ready?","rawInput":{"plan":%q}}`, text))
}

func TestATwelveStepFixTakesTwoTapsAndThreeNotifications(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	var steps strings.Builder
	for i := range 3 {
		edit := askEdit(filepath.Join(f.Workspaces[0], "price.go"), fmt.Sprintln("round", i), fmt.Sprintln("round", i+1))
		steps.WriteString("@@tool(Search) @@tool(Read) " + edit + "@@ask(go test ./...) ")
	}
	edit := p.Ask(steps.String()+say("Fixed."), "asks permission")
	contains(t, edit.Text, "Changes price.go", "--- price.go", "-round 0\n+round 1")
	p.Press(edit, "Allow all edits")
	test := p.Sees("go test ./...")
	p.Press(test, "Always allow")
	equal(t, "steps that were allowed", strings.Count(p.Sees("Fixed.").Text, "allowed"), 6)

	rang := slices.DeleteFunc(bot.Messages(p.Place), func(m fake.Message) bool { return m.Silent })
	equal(t, "notifications", len(rang), 3)
	for _, m := range rang {
		equal(t, "buttons left", len(m.Buttons), 0)
	}
	contains(t, p.Transcript(), "Allowed by "+p.User.Name+", with the rest of this turn's edits", "+round 1", "Exactly this command", "go test ./...")
	p.Ask(askEdit(filepath.Join(f.Workspaces[0], "price.go"), "a", "b"), "asks permission")
}

func TestAGrantCoversOneCommandInOneConversationUntilRevoked(t *testing.T) {
	f, bot := start(t, rig.Keys{"allowCommands": []string{"go vet *"}})
	p := bot.Person(1)
	p.Ask("@@ask(go vet ./...)", "allowed")
	p.Ask("@@ask(make test)", "asks permission")
	p.Ask("/approve-always", "allowed")
	f.Stop()
	f.Start()
	p.Ask("@@ask(make test)", "allowed")
	for _, other := range []string{"make test install", "go vet ./... && rm -r .", "go vet > a"} {
		p.Ask(scripted.Do("ask", other), "asks permission")
		p.Ask("no", "denied")
	}
	bot.Person(2).Ask("@@ask(make test)", "asks permission")
	p.Ask("/grants add make *", "Only an operator")

	f.Channels["bot"]["approvalMode"] = "plan"
	f.Reload()
	contains(t, p.Ask("@@ask(make test) @@ask(go vet)", "denied").Text, "denied", "denied")
	delete(f.Channels["bot"], "approvalMode")
	f.Reload()

	list := p.Ask("/grants", "run unasked")
	contains(t, list.Text, "make test", "allowCommands", "go vet *")
	p.Press(list, "Revoke 1")
	p.Sees("Revoked")
	p.Ask("@@ask(make test)", "asks permission")
}

func TestWordsAnswerARequest(t *testing.T) {
	for _, mode := range []string{"steer", "followup"} {
		t.Run(mode, func(t *testing.T) {
			f, bot := start(t, rig.Keys{"dispatchMode": mode})
			p := bot.Person(1)
			p.Ask("@@ask(deploy)", "asks permission")
			f.Reload()
			p.Ask("Yes!", "allowed")
			p.Ask("@@ask(deploy)", "asks permission")
			p.Ask("拒绝", "denied")

			request := p.Ask("@@ask(rm -r a b)", "asks permission")
			p.Ask("yes but not that folder "+say("heard"), "heard")
			equal(t, "buttons", len(revised(f, bot, p, request, "Denied by "+p.User.Name).Buttons), 0)
			ran(f, "yes but not that folder", 1)

			request = p.Ask("@@ask(npm i)", "asks permission")
			p.Ask("/deny please use pnpm "+say("noted"), "noted")
			revised(f, bot, p, request, "Denied by "+p.User.Name+": please use pnpm")
			ran(f, "please use pnpm", 1)
			shown(t, p, "allowed", 1)
		})
	}
}

func TestALongDiffComesAsAFile(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	request := p.Ask(askEdit(filepath.Join(f.Workspaces[0], "big.txt"), "", strings.Repeat("line\n", 2000)+"the end\n"), "asks permission")
	contains(t, request.Text, "Creates big.txt", "+line", "changes.diff has all 2004 lines")
	file := p.Await("the file", func(m fake.Message) bool { return m.File != nil }).File
	contains(t, string(file.Data), "--- /dev/null\n+++ big.txt", "+the end")
	p.Ask("no", "denied")

	f.Must(os.WriteFile(filepath.Join(f.Workspaces[0], "prod.env"), []byte("KEY=before\n"), 0o600))
	request = p.Ask(askEdit(filepath.Join(f.Workspaces[0], "prod.env"), "KEY=before\n", "KEY=after\n"), "asks permission")
	contains(t, request.Text, "prod.env", "content is not shown")
	lacks(t, request.Text, "KEY=", "rest of this turn")
}

func TestARequestThatDiedWithItsDaemonLosesItsButtons(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	request := p.Ask("@@ask(deploy)", "asks permission")
	p.Ask("/grants", "no grants") // By now the request's delivery is stored.
	f.Kill()
	f.Start()
	now := revised(f, bot, p, request, "Withdrawn")
	contains(t, now.Text, "deploy")
	equal(t, "buttons", len(now.Buttons), 0)
}

func TestOnlyOperatorsApprove(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"approvals": "operators"})
	f.Channels["bot"]["operators"] = ids(bot, 1, 3)
	f.Start()
	operator, member, other := bot.Person(1), bot.Person(2), bot.Person(3)
	waits := member.Ask("@@ask(deploy)", "waits for an operator")
	request, second := operator.Sees("asks permission"), other.Sees("asks permission")
	contains(t, request.Text, member.User.Name, string(member.User.ID), "deploy")
	for _, attempt := range []string{"yes", "/approve", "/approve-always", request.Buttons[0].Command} {
		member.Ask(attempt, "Only an operator can approve")
	}
	operator.Press(request, "Always allow")
	member.Sees("allowed")
	revised(f, bot, member, waits, "Allowed by "+operator.User.Name)
	equal(t, "the other operator's buttons", len(revised(f, bot, other, second, "Allowed by").Buttons), 0)
	member.Ask("@@ask(deploy)", "allowed")
	contains(t, operator.Ask("/grants", "other conversations").Text, "deploy", member.User.Name)

	member.Ask("@@ask(drop)", "waits for an operator")
	operator.Sees("drop")
	operator.Say("/deny not on a Friday " + say("understood"))
	member.Sees("understood")
	contains(t, f.Agent.Await("not on a Friday").Text, operator.User.Name)

	member.Press(member.Ask(askForm(`"db":{"type":"string","enum":["Postgres","SQLite"]}`), "Setting up"), "SQLite")
	member.Sees(`"db":"SQLite"`)
	lacks(t, operator.Transcript(), "Setting up")
}

func TestSeveralQuestionsInARow(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	first := p.Ask(askForm(`"a":{"type":"string","title":"Database?","enum":["Postgres","SQLite"]},
		"b":{"type":"array","title":"Extras?","items":{"enum":["Auth","Cache","Mail"]}},
		"c":{"type":"integer","title":"Port?","minimum":1024},"d":{"type":"string","title":"Name?"}`), "1 of 4")
	contains(t, first.Text, "Setting up", "Database?", "1. Postgres", "2. SQLite")
	p.Say("2")
	second := p.Sees("Extras?")
	revised(f, bot, p, first, "Answered by "+p.User.Name+": SQLite")
	p.Press(second, "Mail")
	p.Press(second, "Auth")
	p.Press(revised(f, bot, p, second, "✓ Auth"), "Done")
	p.Sees("Port?")
	p.Ask("80", "cannot take that answer")
	p.Ask("8080", "Name?")
	f.Reload()
	p.Ask("no", `{"action":"accept","content":{"a":"SQLite","b":["Auth","Mail"],"c":8080,"d":"no"}}`)
	ran(f, "", 1)
}

func TestAPlanIsSentBackAndThenApproved(t *testing.T) {
	f, bot := start(t, nil, "-modes", "default,plan")
	p := bot.Person(1)
	plan := p.Ask(askPlan("1. Add **tests**"), "proposes a plan")
	contains(t, plan.Source, "<b>tests</b>")
	p.Say("Migrate first " + askPlan("1. Migrate"))
	second := p.Sees("1. Migrate")
	equal(t, "the mode after sending back", f.Agent.Await("Migrate first").Mode, "plan")
	p.Press(second, "Approve")
	p.Sees("allowed")
	equal(t, "the mode after approving", turn(f, p, "next").Mode, "default")
}

func TestAPlanChannelShowsThePlan(t *testing.T) {
	_, bot := start(t, rig.Keys{"approvalMode": "plan"})
	p := bot.Person(1)
	plan := p.Ask(askPlan("1. Migrate"), "1. Migrate")
	equal(t, "buttons", len(plan.Buttons), 0)
	p.Sees("denied")
}

func TestTheAgentWithdrawsItsRequest(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	ask := fmt.Sprintf(`{"jsonrpc":"2.0","id":"own","method":"session/request_permission","params":{"sessionId":%q,"toolCall":{"title":"deploy"},"options":[]}}`,
		turn(f, p, "ready").Session)
	withdraw := `{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":"own"}}`
	request := p.Ask(scripted.Do("garbage", ask)+"@@wait(doubt)"+scripted.Do("garbage", withdraw)+"@@wait(end)", "asks permission")
	f.Agent.Open("doubt")
	equal(t, "buttons", len(revised(f, bot, p, request, "Withdrawn by the agent").Buttons), 0)
	p.Press(request, "Allow")
	p.Sees("expired")
}
