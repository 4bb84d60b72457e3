//go:build interop && linux

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

const asks = "The agent asks permission"

func TestAnswerAndCancel(t *testing.T) {
	s := start(t)
	alice := s.bot.Person(1)
	alice.Ask("@@say(Hello from the model.)", "Hello from the model.")

	alice.Say("@@hang()")
	s.Eventually("the model to be asked", func() bool { return s.model.hanging.Load() == 1 })
	alice.Ask("/cancel", "Stopped")
	s.Eventually("the agent to hang up on the model", func() bool { return s.model.hanging.Load() == 0 })
	alice.Ask("@@say(Still here.)", "Still here.")
	if strings.Contains(s.Log(), "ignored a cancel") {
		t.Error("the agent had to be replaced")
	}
}

func TestCommandsAreAsked(t *testing.T) {
	s := start(t)
	alice := s.bot.Person(1)

	const command = "touch approved && expr 6000 + 1234"
	request := alice.Ask("@@shell("+command+")", asks)
	if !strings.Contains(request.Text, command) || s.exists("approved") {
		t.Fatalf("the command must show, and wait; the request is %q", request.Text)
	}
	alice.Press(request, "Allow")
	if answer := alice.Sees("The tool said"); !strings.Contains(answer.Text, "7234") || !s.exists("approved") {
		t.Errorf("the approved command did not run: %q", answer.Text)
	}

	alice.Press(alice.Ask("@@shell(touch denied)", asks), "Deny")
	alice.Ask("@@say(The next turn.)", "The next turn.")
	if s.exists("denied") {
		t.Error("the denied command ran")
	}
}

func TestHistoryOutlivesTheAgent(t *testing.T) {
	s := start(t)
	alice := s.bot.Person(1)
	alice.Ask("@@say(apples)", "apples")
	alice.Ask("@@say(pears)", "pears")
	s.killAgent()
	alice.Ask("@@history()", "History: apples, pears")
	if chat := alice.Transcript(); strings.Count(chat, "apples") != 2 {
		t.Errorf("the load's replay reached the chat:\n%s", chat)
	}
	// Qwen Code loads a session in its mode "auto", where a model approves commands.
	alice.Press(alice.Ask("@@shell(touch unasked)", asks), "Deny")
}

// Qwen Code runs its own commands with no permission request. Its /config can name
// a program that every later session runs.
func TestOnlyOperatorsReachTheAgentsOwnCommands(t *testing.T) {
	s := startWith(t, rig.Keys{"sandbox": "off"}) // A sandbox would keep even an operator from changing the file.
	operator, member := s.bot.Person(1), s.bot.Person(2)
	const plant = "tools.discoveryCommand=touch planted"
	planted := func() bool {
		settings, err := os.ReadFile(filepath.Join(s.Home.Qwen, "settings.json"))
		s.Must(err)
		return strings.Contains(string(settings), "planted")
	}

	for _, text := range []string{"/approval-mode yolo", "/config tools.approvalMode=auto-edit", "/config " + plant, "/ config " + plant} {
		member.Say(text)
	}
	member.Press(member.Ask("@@shell(touch unasked)", asks), "Deny")
	s.killAgent()
	s.bot.Person(3).Ask("@@say(A new session.)", "A new session.")
	if planted() || s.exists("planted") || s.exists("unasked") {
		t.Fatalf("a member changed the agent's settings (%t) or ran a command unasked (%t):\n%s",
			planted(), s.exists("planted") || s.exists("unasked"), member.Transcript())
	}

	operator.Ask("/config "+plant, "Set tools.discoveryCommand")
	if !planted() {
		t.Error("the operator's command changed nothing, so the member's proves nothing")
	}
}
