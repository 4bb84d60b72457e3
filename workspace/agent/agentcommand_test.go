package agent_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
)

func TestAgentsOwnCommandsAreForOperators(t *testing.T) {
	r := newRig(t, options{channel: func(c *config.Channel) { c.Operators = []string{"operator"} }})
	s := r.open()
	for _, c := range []struct {
		mode           config.ApprovalMode
		sender, prompt string
		readOnly, bare bool
	}{
		{mode: config.ApprovalDefault, sender: "member", prompt: "/config a=b"},
		{mode: config.ApprovalDefault, sender: "member", prompt: "/ config a=/b"},
		{mode: config.ApprovalDefault, sender: "member", prompt: "\uFEFF\n/config\uFEFFa=/b"},
		{mode: config.ApprovalPlan, sender: "member", prompt: "/compress-and-more"},
		{mode: config.ApprovalDefault, sender: "member", prompt: "/compress", bare: true},
		{mode: config.ApprovalDefault, sender: "member", prompt: "/etc/hosts is wrong", bare: true},
		{mode: config.ApprovalDefault, sender: "member", prompt: "what is /config", bare: true},
		{mode: config.ApprovalDefault, sender: "operator", prompt: "/config a=b", bare: true},
		{mode: config.ApprovalYolo, sender: "member", prompt: "/config a=b", bare: true},
		{mode: config.ApprovalYolo, sender: "operator", prompt: "/config a=b", readOnly: true},
	} {
		r.channel.ApprovalMode = c.mode
		r.reload()
		turn := r.turn(s, c.prompt)
		turn.Operator, turn.ReadOnly = c.sender == "operator", c.readOnly
		r.attach(turn).completes("ok")
		prompts := r.agent.Prompts("")
		got := prompts[len(prompts)-1].Text
		if !strings.HasSuffix(got, c.prompt) || (got == c.prompt) != c.bare {
			t.Errorf("%+v: the agent got %q", c, got)
		}
	}
}
