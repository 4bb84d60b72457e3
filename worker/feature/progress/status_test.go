package progress

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

func step(id int, status string) *agentpb.Event {
	return &agentpb.Event{Kind: &agentpb.Event_Tool{Tool: &agentpb.Tool{Id: strconv.Itoa(id), Title: "step " + strconv.Itoa(id), Status: status}}}
}

func TestALongTurnFitsAScreen(t *testing.T) {
	var s status
	plan := &agentpb.Plan{}
	for i := range 20 {
		entry := &agentpb.PlanEntry{Content: "todo " + strconv.Itoa(i), Status: "pending"}
		if i < 6 {
			entry.Status = "completed"
		}
		plan.Entries = append(plan.Entries, entry)
		s.note(step(i, "in_progress"))
		s.note(step(i, "completed"))
	}
	s.note(&agentpb.Event{Kind: &agentpb.Event_Plan{Plan: plan}})
	s.note(step(19, "failed"))
	s.note(step(20, "in_progress"))
	want := "Working: `step 20` · 2 min\n\n**To do: 6 of 20 done**\n…\n✓ todo 5\n○ todo 6\n○ todo 7\n○ todo 8\n○ todo 9\n○ todo 10\n○ todo 11\n○ todo 12\n…" +
		"\n\n✓ `step 17`\n✓ `step 18`\n✗ `step 19`"
	if got := (painter{secrets: &redact.Set{}}).paint(s, 150*time.Second); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestARetryShowsUntilTheAgentGoesOn(t *testing.T) {
	var s status
	p := painter{secrets: &redact.Set{}}
	s.note(&agentpb.Event{Kind: &agentpb.Event_Retry{Retry: &agentpb.Retry{Cause: "429 rate limit", Attempt: 2, Attempts: 10}}})
	if got := p.paint(s, 25*time.Second); !strings.HasPrefix(got, "Working… · 20 s\n") || !strings.HasSuffix(got, "2 of 10…\n429 rate limit") {
		t.Errorf("got %q", got)
	}
	s.note(&agentpb.Event{Kind: &agentpb.Event_Text{Text: &agentpb.Text{Text: "So"}}})
	if got := p.paint(s, time.Second); got != "Working…" {
		t.Errorf("got %q", got)
	}
}
