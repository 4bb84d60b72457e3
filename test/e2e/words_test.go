package e2e_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

var forwarded = telegram.Fields{"forward_origin": telegram.Fields{"type": "hidden_user", "date": 1, "sender_user_name": "Outsider"}}

func TestAForwardIsMaterialAndNeverACommandOrAnAnswer(t *testing.T) {
	f, bot := start(t, rig.Keys{"dispatchMode": "steer"})
	p, server := bot.Person(1), bot.Platform.(*telegram.Server)
	p.Say("@@ask(ls)")
	request := p.Sees("asks permission")
	f.Must(bot.AwaitAck(f.Context(), server.SayWith(p.Inbound("/approve"), forwarded)))
	p.Press(request, "Deny")
	p.Sees("denied")
	contains(t, f.Agent.Await("/approve").Text, `[Forwarded from "Outsider".`)
}

func TestAnEditReplacesAWaitingMessageAndIsElseTooLate(t *testing.T) {
	f, bot := start(t, nil)
	p, server := bot.Person(1), bot.Platform.(*telegram.Server)
	running := p.Say("@@wait(gate)")
	f.Agent.Await("@@wait(gate)")
	server.Rewrite(p.Say(say("old")), p.Inbound(say("new")))
	server.Rewrite(running, p.Inbound(say("late")))
	p.Sees("came too late")
	f.Reload() // The edit is in the store, and not only in memory.
	f.Agent.Open("gate")
	p.Sees("new")
	ran(f, say("old"), 0)
	ran(f, say("late"), 0)
}

func TestWhatTheAgentSaysArrivesUnharmed(t *testing.T) {
	f, bot := prepare(t, nil)
	agent := f.Agent.Config()
	agent.Env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"], agent.Env["OPENAI_API_KEY"], agent.Env["MODEL_KEY"] = "100000", "ollama", "sk-Canary0123456789"
	f.Settings["agent"] = rig.Keys{"command": agent.Command, "args": agent.Args, "env": agent.Env}
	f.Start()
	p := bot.Person(1)
	chunk := func(id, text string) string {
		return scripted.Do("update", fmt.Sprintf(`{"sessionUpdate":"agent_message_chunk","messageId":%q,"content":{"type":"text","text":%q}}`, id, text))
	}
	var logLines strings.Builder
	for id := range 20 {
		logLines.WriteString(scripted.Do("garbage", fmt.Sprintf(`{"id":%d,"msg":"x"}`, id)) + scripted.Do("garbage", fmt.Sprintf(`{"id":%d,"error":"x"}`, id)))
	}
	for name, c := range map[string]struct{ prompt, want string }{
		"ordinary values": {say("limit = 1000000 in ollama sk-Canary0123456789"), "limit = 1000000 in ollama [redacted]"},
		"log lines":       {logLines.String() + say("finished"), "finished"},
		"two messages":    {chunk("a", "I ran ") + chunk("a", "the tests.") + chunk("b", "## Result"), "I ran the tests.\n\n<b>Result</b>"},
		"a link":          {scripted.Do("link", "https://example.com/run_1"), `<a href="https://example.com/run_1">run_1</a>`},
	} {
		equal(t, name, p.Ask(c.prompt, "").Source, c.want)
	}
}

func TestAVeryLongAnswerComesAsItsBeginningAndAFile(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(say("# Files\n") + "@@list(1000000)")
	first := p.Sees("Files")
	note := p.Sees("")
	file := p.Sees("").File
	if !strings.Contains(first.Text, "• a") || !strings.Contains(note.Text, "only the beginning") || file == nil {
		t.Fatalf("the chat shows %.80q and then %.80q", first.Text, note.Text)
	}
	equal(t, "the file's lines", bytes.Count(file.Data, []byte("- a\n")), 1000000)
	equal(t, "restarts", f.Worker("bot").RestartCount, 0)
}
