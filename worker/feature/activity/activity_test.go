package activity

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func toolEvent(id, status, output string) *agentpb.Event {
	return &agentpb.Event{Kind: &agentpb.Event_Tool{Tool: &agentpb.Tool{Id: id, Status: status, Output: output}}}
}

func TestStepsAreBoundedAndEveryCutIsMarked(t *testing.T) {
	var activity chat.Activity
	for i := range maxSteps + 5 {
		apply(&activity, toolEvent(strconv.Itoa(i), "in_progress", ""))
	}
	shown := activity
	apply(&activity, toolEvent("5", "failed", strings.Repeat("界", maxText)+"the error"))
	apply(&activity, toolEvent("5", "failed", ""))

	first := activity.Steps[0]
	if len(activity.Steps) != maxSteps || activity.Earlier != 5 || first.Status != "failed" {
		t.Errorf("%d steps after %d, and the first is %s", len(activity.Steps), activity.Earlier, first.Status)
	}
	if !strings.HasPrefix(first.Output, "…界") || !strings.HasSuffix(first.Output, "the error") || len(first.Output) > maxText+len("…") {
		t.Errorf("the output has %d bytes, and begins %.10q", len(first.Output), first.Output)
	}
	if shown.Steps[0].Status != "in_progress" {
		t.Error("an activity that the viewer holds was changed")
	}
}

func TestARequestWaitsUntilItsOutcome(t *testing.T) {
	var activity chat.Activity
	for _, asked := range []*agentpb.Interaction{
		{Id: "answered"}, {Id: "open"}, {Id: "answered", Outcome: &agentpb.Outcome{}}, {Id: "by policy", Outcome: &agentpb.Outcome{}},
	} {
		apply(&activity, &agentpb.Event{Kind: &agentpb.Event_Interaction{Interaction: asked}})
	}
	if !slices.Equal(activity.Waiting, []string{"open"}) {
		t.Errorf("waiting: %q", activity.Waiting)
	}
}
