package hook

import (
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
)

// wantedBy reports whether a source's filters let the task through. A kind of event covers
// all its actions, and an event that has no outcome is judged by its kind alone.
func (t *Task) wantedBy(source config.WebhookSource) bool {
	kind, _, _ := strings.Cut(t.EventType, ".")
	isEvent := func(listed string) bool {
		return strings.EqualFold(listed, t.EventType) || strings.EqualFold(listed, kind)
	}
	isOutcome := func(listed string) bool {
		return strings.EqualFold(listed, t.outcome) || isFailure(t.outcome) && strings.EqualFold(listed, "failure")
	}
	return (len(source.Events) == 0 || slices.ContainsFunc(source.Events, isEvent)) &&
		(len(source.Outcomes) == 0 || t.outcome == "" || slices.ContainsFunc(source.Outcomes, isOutcome))
}

// isFailure knows the forges' words for a run that went wrong, so that "failure" misses none.
func isFailure(outcome string) bool {
	return slices.Contains([]string{"failure", "failed", "error", "timed_out", "startup_failure"}, strings.ToLower(outcome))
}
