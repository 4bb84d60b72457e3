package cli

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestStandaloneHasTheChatTools(t *testing.T) {
	s := newShell(t)
	ann := s.bot("ops", nil).Person(1)
	s.Save()
	service := s.standalone("ops")
	ann.Ask(scripted.Use("schedule", `{"prompt":"@@say(Tea%20is%20ready)","in":"1s"}`), "Added the schedule")
	ann.Sees("Tea is ready")
	s.ok("stop")
	service.exits(0)
}
