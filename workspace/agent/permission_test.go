package agent_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

const (
	allow = bridge.Allow

	deny = bridge.Deny
)

func TestAnswers(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Hold: time.Hour}})
	s := r.open()
	for _, c := range []struct {
		prompt, detail string

		decision string
		want     string
	}{
		{"@@ask(rm -r build)", "rm -r build", allow, "allowed"},
		{"@@ask(curl " + canary + ")", "curl [redacted]", deny, "denied"},
		{"@@edit(a.txt)", "a.txt", allow, "allowed"},
	} {
		in := r.start(s, c.prompt)
		asked := in.asked()
		equal(t, "form of the ID", regexp.MustCompile(`^[a-z0-9]{6}$`).MatchString(asked.GetId()), true)
		equal(t, "detail", asked.GetDetail(), c.detail)

		equal(t, "waiting", r.runtime.Turns()[0].Waiting, true)
		equal(t, "first answer", r.decide(in.turn, asked.GetId(), c.decision), true)
		equal(t, "second answer", r.decide(in.turn, asked.GetId(), allow), false)
		equal(t, "allowed", in.completes(c.want).settled().GetChoice() == allow, c.decision != deny)
	}
}

func TestRequestOutlivesAWorker(t *testing.T) {
	r := newRig(t, options{})
	in := r.start(r.open(), "@@ask(a) @@ask(b)")
	a := in.asked()
	r.decide(in.turn, a.GetId(), deny)
	b := in.asked()
	in.detach()

	r.reload()
	in = r.attach(in.turn)
	equal(t, "the only request shown again", in.asked().GetId(), b.GetId())
	equal(t, "answer to the old request", r.decide(in.turn, a.GetId(), allow), false)
	equal(t, "answer", r.decide(in.turn, b.GetId(), allow), true)
	in.completes("denied\n\nallowed")
}

func TestNoAnswerIsNo(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Permission: time.Millisecond}})
	in := r.start(r.open(), "@@ask(ls)").completes("denied")
	equal(t, "by", in.settled().GetBy(), agentpb.SettledBy_SETTLED_BY_TIMEOUT)
	equal(t, "late answer", r.decide(in.turn, in.asked().GetId(), allow), false)
}

func TestCancelAnswersOpenRequests(t *testing.T) {
	r := newRig(t, options{})
	in := r.start(r.open(), "@@ask(ls)")
	asked := in.asked()
	r.cancel(in.turn, byCommand)
	equal(t, "answer after the cancel", r.decide(in.turn, asked.GetId(), allow), false)
	equal(t, "the agent heard", in.cancelled(byCommand, true).text.String(), "cancelled")
	equal(t, "by", in.settled().GetBy(), agentpb.SettledBy_SETTLED_BY_TURN_END)
}

func TestApprovalModes(t *testing.T) {
	const asked = ""
	r := newRig(t, options{flags: []string{"-modes=yolo,auto,default"}})
	s := r.open()
	for _, c := range []struct {
		mode                    config.ApprovalMode
		readOnly                bool
		prompt, want, agentMode string
	}{
		{config.ApprovalDefault, false, "@@edit(a.txt)", asked, "default"},
		{config.ApprovalAutoEdit, false, "@@edit(src/a.txt)", "allowed", "default"},
		{config.ApprovalAutoEdit, false, "@@edit(../a.txt)", asked, "default"},
		{config.ApprovalAutoEdit, false, "@@edit(~/.bashrc)", asked, "default"},
		{config.ApprovalAutoEdit, false, "@@edit(.env)", asked, "default"},
		{config.ApprovalAutoEdit, false, "@@edit(.chanfleet/settings.json)", asked, "default"},
		{config.ApprovalAutoEdit, false, "@@ask(ls)", asked, "default"},
		{config.ApprovalPlan, false, "@@edit(a.txt)", "denied", "default"},
		{config.ApprovalPlan, false, "@@ask(ls)", "denied", "default"},
		{config.ApprovalYolo, false, "@@ask(ls)", "allowed", "default"},
		{config.ApprovalYolo, true, "@@ask(ls)", "denied", "default"},
		{config.ApprovalAuto, false, "@@ask(ls)", asked, "auto"},
		{config.ApprovalAuto, true, "@@ask(ls)", "denied", "default"},
	} {
		t.Log(c)
		r.channel.ApprovalMode = c.mode
		r.reload()
		turn := r.turn(s, c.prompt)
		turn.ReadOnly = c.readOnly
		in := r.attach(turn)
		if c.want == asked {
			r.decide(turn, in.asked().GetId(), deny)
			in.completes("denied")
		} else {
			equal(t, "by", in.completes(c.want).settled().GetBy(), agentpb.SettledBy_SETTLED_BY_POLICY)
		}
		prompts := r.agent.Prompts("")
		equal(t, "the agent's mode", prompts[len(prompts)-1].Mode, c.agentMode)
	}
}

func TestRunningTurnFollowsAChangedMode(t *testing.T) {
	r := newRig(t, options{channel: func(c *config.Channel) { c.ApprovalMode = config.ApprovalYolo }})
	in := r.start(r.open(), "@@wait(g) @@ask(ls)")
	r.agent.Await("wait")
	r.channel.ApprovalMode = config.ApprovalPlan
	r.runtime.Retain([]config.Channel{r.channel})
	r.agent.Open("g")
	in.completes("denied")
}
