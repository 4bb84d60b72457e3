package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	defaultDays = 30
	maxPeople   = 20
)

// Commands returns the feature's rows.
func (m *Meter) Commands() []command.Spec {
	return []command.Spec{{Name: "usage", Args: "[DAYS]", Help: "Show your turns, tokens and cost", Run: m.report}}
}

func (m *Meter) report(_ context.Context, call command.Call) (command.Reply, error) {
	days, err := strconv.Atoi(cmp.Or(call.Args, strconv.Itoa(defaultDays)))
	if err != nil || days < 1 || days > MaxDays {
		return call.Say("Give a number of days from 1 to %d, as in /usage 7.", MaxDays)
	}
	me, now := string(call.Message.Sender.ID), m.now()
	filter := Filter{Channel: m.env.Channel, Sender: me, From: FirstDay(now, days)}
	// An operator sees everyone's, but not in front of a group.
	everyone := call.Operator && !call.Message.Reply.Group
	if everyone {
		filter.Sender = ""
	}
	rows, err := store.Query(m.env.DB, func(tx *store.Tx) ([]*workerpb.UsageRow, error) { return List(tx, filter) })
	if err != nil {
		return command.Reply{}, err
	}
	var today, all total
	people := map[string]*total{me: {}}
	for _, row := range rows {
		people[row.GetSender()] = cmp.Or(people[row.GetSender()], &total{})
		people[row.GetSender()].add(row)
		all.add(row)
		if row.GetSender() == me && row.GetDay() == FirstDay(now, 1) {
			today.add(row)
		}
	}
	lines := []string{call.T("You, today: %s", today.text(call)), call.T("You, in %d days: %s", days, people[me].text(call))}
	if m.limit > 0 {
		lines = append(lines, call.T("Tokens left today: %s of %s", number(max(m.limit-today.tokens(), 0)), number(m.limit)))
	}
	if everyone && len(people) > 1 {
		lines = append(lines, call.T("Everyone, in %d days: %s", days, all.text(call)), ranking(call, people))
	}
	return command.Reply{Text: strings.Join(lines, "\n\n")}, nil
}

func ranking(call command.Call, people map[string]*total) string {
	totals := slices.SortedFunc(maps.Values(people), func(a, b *total) int {
		return cmp.Or(cmp.Compare(b.tokens(), a.tokens()), cmp.Compare(b.turns, a.turns), cmp.Compare(a.name, b.name))
	})
	totals = slices.DeleteFunc(totals, func(t *total) bool { return t.turns == 0 })
	var list strings.Builder
	for _, t := range totals[:min(len(totals), maxPeople)] {
		fmt.Fprintf(&list, "- %s: %s\n", render.Escape(t.name), t.text(call))
	}
	if len(totals) > maxPeople {
		list.WriteString("\n" + call.T("`channel usage` also lists the other %d.", len(totals)-maxPeople))
	}
	return list.String()
}

// total is a sum of rows, under the name in the first.
type total struct {
	name                 string
	turns, input, output int64
	costs                map[string]float64 // by currency
}

func (t *total) add(row *workerpb.UsageRow) {
	t.name = cmp.Or(t.name, row.GetSenderName(), row.GetSender())
	t.turns, t.input, t.output = t.turns+row.GetTurns(), t.input+row.GetInputTokens(), t.output+row.GetOutputTokens()
	if row.GetCost() > 0 {
		if t.costs == nil {
			t.costs = map[string]float64{}
		}
		t.costs[row.GetCurrency()] += row.GetCost()
	}
}

func (t *total) tokens() int64 { return t.input + t.output }

func (t *total) text(call command.Call) string {
	parts := []string{call.T("%s turns", number(t.turns))}
	if t.turns == 1 {
		parts[0] = call.T("1 turn")
	}
	if t.tokens() > 0 {
		parts = append(parts, call.T("%s tokens in, %s out", number(t.input), number(t.output)))
	}
	for _, currency := range slices.Sorted(maps.Keys(t.costs)) {
		parts = append(parts, fmt.Sprintf("%.2f %s", t.costs[currency], render.Escape(currency)))
	}
	return strings.Join(parts, " · ")
}

func number(n int64) string { return humanize.Comma(n) }
