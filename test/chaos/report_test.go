package chaos_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/chaos"
)

// report prints the figures, and fails the test on any breach.
func report(t *testing.T, record chaos.Record, took time.Duration) {
	v := chaos.Check(record)
	var sent int
	for _, c := range record.Chats {
		sent += len(c.Messages) + len(c.Commands)
	}
	kinds, rules := map[string]int{}, map[string]int{}
	for _, breach := range v.Breaches {
		if rules[string(breach.Rule)]++; rules[string(breach.Rule)] <= 5 {
			t.Errorf("%s in %s: %s", breach.Rule, breach.Chat, breach.Detail)
		}
	}
	for _, fault := range record.Faults {
		kinds[fault.Kind]++
	}
	var figures strings.Builder
	row := func(name string, value int) { fmt.Fprintf(&figures, "\n%-32s %6d", name, value) }
	rows := func(counts map[string]int) {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			row("  "+name, counts[name])
		}
	}
	row("messages", sent)
	row("  answered by the agent", v.Answered)
	row("  commands answered", v.Commands)
	row("  reported as interrupted", v.Interrupted)
	row("  steered away by their sender", v.Steered)
	row("messages that joined a turn", v.Joined)
	row("words after a turn", v.Later)
	row("scheduled occurrences", v.Occurrences)
	row("duplicate parts in a window", v.Duplicates)
	row("faults", len(record.Faults))
	rows(kinds)
	row("breaches", len(v.Breaches))
	rows(rules)
	row("seconds", int(took.Seconds()))
	t.Log(figures.String())
	if len(v.Breaches) > 0 {
		t.Log(evidence(record, v))
	}
}

// evidence is the story of the first chat with a breach, among the faults.
func evidence(record chaos.Record, v chaos.Verdict) string {
	var lines []string
	add := func(at time.Time, format string, args ...any) {
		lines = append(lines, at.Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
	}
	for _, fault := range record.Faults {
		add(fault.From, "fault: %s", fault.Kind)
	}
	for _, c := range record.Chats {
		if c.Name != v.Breaches[0].Chat {
			continue
		}
		for _, m := range c.Messages {
			add(m.At, "%s: message %d", m.Sender, m.N)
		}
		for _, m := range slices.Concat(c.Shown, c.Reshown) {
			add(m.At, "bot: %.100q", m.Text)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
