package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func channelOutput(f *rig.Fleet, args ...string) string {
	f.T.Helper()
	out, err := f.Command("channel", args...).CombinedOutput()
	if err != nil {
		f.T.Fatalf("channel %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestTheRecordShowsWhoAskedWhoDecidedAndWhatChanged(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"approvals": "operators", "allowCommands": []string{"go test *"}})
	f.Channels["bot"]["operators"] = ids(bot, 1)
	f.Must(exec.Command("git", "init", "-q", f.Workspaces[0]).Run())
	const secret = "key-0123456789-abcdef"
	f.Must(os.WriteFile(f.Home.Secrets(), []byte("DEPLOY_KEY="+secret), 0o600))
	f.Start()
	operator, member := bot.Person(1), bot.Person(2)
	turn(f, operator, "only talk")
	member.Say(scripted.Do("ask", "go test ./...") + scripted.Do("ask", "deploy "+secret) + "@@wait(reloaded)" +
		scripted.Do("update", `{"sessionUpdate":"tool_call","toolCallId":"x","title":"make clean","kind":"execute","status":"completed"}`) +
		"@@tool(Look) @@write(notes.txt=hello)" + say("finished"))
	operator.Press(operator.Sees("deploy"), "Deny")
	f.Eventually("the denial", func() bool { return strings.Contains(channelOutput(f, "audit"), "deny, by") })
	f.Reload() // The next worker reads the turn's log again.
	f.Agent.Open("reloaded")
	member.Sees("finished")

	entries, err := f.API.Workspace("").Audit(f.Context(), api.AuditQuery{Sender: string(member.User.ID)})
	f.Must(err)
	var got []string
	for _, e := range slices.Backward(entries) {
		lines := strings.Split(e.What, "\n")
		got = append(got, strings.Join([]string{e.Kind, lines[len(lines)-1], e.Decision, e.By, e.DeciderID, e.Grant}, "|"))
	}
	equal(t, "the entries", strings.Join(got, "\n"), strings.Join([]string{
		"permission|go test ./...|allow|grant||go test *",
		"permission|deploy [redacted]|deny|answer|" + string(operator.User.ID) + "|",
		"tool|make clean||||",
		`changes|added "notes.txt" +1 -0||||`,
	}, "\n"))

	_, err = f.API.Stop(f.Context())
	f.Must(err)
	shown := channelOutput(f, "audit", "bot", "--since", "1h")

	contains(t, shown, `allow, by the grant "go test *" from the settings`)
	contains(t, shown, "/deny")
	lacks(t, shown, "only talk")
	var found api.Audit
	f.Must(json.Unmarshal([]byte(channelOutput(f, "audit", "--kind", "permission", "--search", "DEPLOY", "--json")), &found))
	equal(t, "entries found", len(found.Entries), 1)
	contains(t, channelOutput(f, "audit", "--since", time.Now().Add(time.Hour).Format(time.RFC3339)), "no such entry")
	for _, query := range []string{"audit?limit=0", "audit?kind=x", "audit?since=today", "audit?search=%ff", "usage?days=401"} {
		status, _ := f.HTTP("GET", "/workspace/channel/"+query, "")
		equal(t, query, status, http.StatusBadRequest)
	}
}

func TestUsageIsTotalledAndCapped(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"budget": rig.Keys{"tokensPerDay": 4000}})
	f.Channels["bot"]["operators"] = ids(bot, 1)
	f.Start()
	operator, member := bot.Person(1), bot.Person(2)
	spend := func(sessionCost float64) string {
		return "@@usage(1000)" + say("spent") + scripted.Do("update",
			fmt.Sprintf(`{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":%g,"currency":"USD"}}`, sessionCost))
	}
	member.Ask(spend(0.5), "spent")
	contains(t, member.Ask("/usage", "today").Text, "left today: 1,000 of 4,000")
	f.Reload()
	member.Ask(spend(1.25), "spent")
	member.Ask("over the cap", "You have used 6,000 tokens today")
	ran(f, "over the cap", 0)
	operator.Ask(spend(2), "spent")

	own := member.Ask("/usage 7", "today").Text
	contains(t, own, "You, in 7 days: 2 turns · 2,000 tokens in, 4,000 out · 1.25 USD")
	lacks(t, own, "Everyone")
	contains(t, operator.Ask("/usage", "today").Text, "Everyone, in 30 days: 3 turns · 3,000 tokens in, 6,000 out · 3.25 USD")
	lacks(t, bot.PersonIn(1, bot.Group(1)).Ask("/usage", "today").Text, "Everyone")
	member.Ask("/usage never", "number of days")

	table := channelOutput(f, "usage")

	contains(t, strings.Join(strings.Fields(table), " "), "("+string(member.User.ID)+") 2 2,000 4,000 1.25 USD")
	contains(t, strings.Join(strings.Fields(channelOutput(f, "usage", "--by", "channel")), " "), "bot 3 3,000 6,000 3.25 USD")
	_, metrics := f.HTTP("GET", "/metrics", "")
	contains(t, metrics, `chanfleet_tokens_total{channel="bot",direction="output"} 6000`)
	contains(t, metrics, `chanfleet_cost_today{channel="bot",currency="USD"} 3.25`)
}

func TestTheRecordKeepsNoAnswerToAQuestion(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask(askForm(`"password":{"type":"string"}`), "Reply with your answer")
	p.Ask("correct horse", `"accept"`)
	shown := channelOutput(f, "audit")
	contains(t, shown, "/answer", "question")
	lacks(t, shown, "horse")
}
