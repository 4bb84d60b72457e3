package progress

import (
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
)

// What fits on a phone's screen.
const (
	maxTodos = 8
	maxSteps = 4
	maxLine  = 80 // in code points
)

// status is what a turn's log says of the work so far. Its slices are never changed in
// place, so a copy can be drawn with no lock.
type status struct {
	todos []*agentpb.PlanEntry
	steps []*agentpb.Tool
	// waiting has the IDs of the open interactions.
	waiting []string
	// retry and steered last until the agent goes on.
	retry   *agentpb.Retry
	steered bool
}

func (s *status) note(event *agentpb.Event) {
	switch kind := event.GetKind().(type) {
	case *agentpb.Event_Text:
		s.retry, s.steered = nil, s.steered && !kind.Text.GetNewMessage()
	case *agentpb.Event_Tool:
		s.retry, s.steered = nil, s.steered && !kind.Tool.GetBegins()
		s.noteStep(kind.Tool)
	case *agentpb.Event_Plan:
		s.todos = kind.Plan.GetEntries()
	case *agentpb.Event_Retry:
		s.retry = kind.Retry
	case *agentpb.Event_Steered:
		s.steered = true
	case *agentpb.Event_Interaction:
		id := kind.Interaction.GetId()
		s.waiting = slices.DeleteFunc(slices.Clone(s.waiting), func(open string) bool { return open == id })
		if kind.Interaction.GetOutcome() == nil {
			s.waiting = append(s.waiting, id)
		}
	}
}

func (s *status) noteStep(tool *agentpb.Tool) {
	steps := slices.Clone(s.steps)
	if i := slices.IndexFunc(steps, func(step *agentpb.Tool) bool { return step.GetId() == tool.GetId() }); i >= 0 {
		steps[i] = tool
	} else if tool.GetTitle() != "" {
		steps = append(steps, tool)
	}
	s.steps = steps[max(0, len(steps)-maxSteps):]
}

// painter writes a status as Markdown.
type painter struct {
	lang.Language
	secrets *redact.Set
}

func (p painter) paint(s status, elapsed time.Duration) string {
	headline, steps := p.T("Working…"), s.steps
	if last := len(steps) - 1; last >= 0 && symbol(steps[last].GetStatus()) != done && symbol(steps[last].GetStatus()) != failed {
		headline, steps = p.T("Working: %s", render.Span(p.line(steps[last].GetTitle()))), steps[:last]
	}
	top := []string{headline + p.clock(elapsed)}
	switch {
	case len(s.waiting) > 0:
		top = append(top, p.T("Waiting for an answer…"))
	case s.retry.GetAttempts() > 0:
		top = append(top, p.T("The model has not answered. Trying again, %d of %d…", s.retry.GetAttempt(), s.retry.GetAttempts()))
	case s.retry != nil:
		top = append(top, p.T("The model has not answered. Trying again…"))
	}
	if cause := s.retry.GetCause(); cause != "" {
		top = append(top, render.Escape(p.line(cause)))
	}
	if s.steered {
		top = append(top, p.T("The agent has your new message."))
	}
	var past []string
	for _, step := range steps {
		past = append(past, symbol(step.GetStatus())+" "+render.Span(p.line(step.GetTitle())))
	}
	return prompttext.Paragraphs(strings.Join(top, "\n"), p.todos(s.todos), strings.Join(past, "\n"))
}

// clock is coarse, since each change costs a call to the platform.
func (p painter) clock(elapsed time.Duration) string {
	switch tens := int(elapsed / (10 * time.Second)); {
	case elapsed >= time.Minute:
		return " · " + p.T("%d min", int(elapsed.Minutes()))
	case tens > 0:
		return " · " + p.T("%d s", 10*tens)
	}
	return ""
}

// todos shows a long list from just before its first open entry.
func (p painter) todos(entries []*agentpb.PlanEntry) string {
	if len(entries) == 0 {
		return ""
	}
	finished, firstOpen := 0, len(entries)
	for i, entry := range entries {
		if symbol(entry.GetStatus()) == done {
			finished++
		} else {
			firstOpen = min(firstOpen, i)
		}
	}
	from := max(0, min(firstOpen-1, len(entries)-maxTodos))
	to := min(from+maxTodos, len(entries))
	lines := []string{"**" + p.T("To do: %d of %d done", finished, len(entries)) + "**"}
	if from > 0 {
		lines = append(lines, "…")
	}
	for _, entry := range entries[from:to] {
		lines = append(lines, symbol(entry.GetStatus())+" "+render.Escape(p.line(entry.GetContent())))
	}
	if to < len(entries) {
		lines = append(lines, "…")
	}
	return strings.Join(lines, "\n")
}

func (p painter) line(text string) string {
	return prompttext.OneLine(p.secrets.String(text), maxLine)
}

const (
	done   = "✓"
	failed = "✗"
)

// symbol stands for the status of a step or of a todo.
func symbol(status string) string {
	switch status {
	case "completed":
		return done
	case "failed":
		return failed
	case "in_progress":
		return "▸"
	}
	return "○"
}
