package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/records"
)

func usageCommand(s *screen.Screen) *cobra.Command {
	var q api.UsageQuery
	var by []string
	cmd := remoteCommand(s, &cobra.Command{
		Use: "usage [NAME]", Short: "Total turns, tokens and reported cost by person, channel or day",
		Example: "  channel usage\n  channel usage ops --by day --days 7\n  channel usage --by channel",
		Args:    takes(0, 1), ValidArgsFunction: channelNames(s, 1),
	}, func(ctx context.Context, c *call, args []string) error {
		if q.Days < 1 || q.Days > api.MaxUsageDays {
			return fmt.Errorf("--days is %d: give 1 to %d", q.Days, api.MaxUsageDays)
		}
		if len(by) == 0 || slices.ContainsFunc(by, func(key string) bool { return key != "day" && key != "channel" && key != "person" }) {
			return errors.New("--by takes day, channel and person, with commas between them")
		}
		q.Channel = optional(args)
		var rows []api.UsageRow
		err := c.eachWorkspace(ctx, remote.Named, func(w workspaceRecords) error {
			more, err := w.Usage(ctx, q)
			rows = append(rows, more...)
			return err
		})
		if err != nil {
			return err
		}
		slices.SortStableFunc(rows, func(a, b api.UsageRow) int { return cmp.Compare(b.Day, a.Day) })
		return c.print(api.Usage{Rows: rows}, func() { showUsage(s, rows, by, q.Days) })
	})
	cmd.Flags().IntVar(&q.Days, "days", records.DefaultUsageDays, "how many days, with today")
	cmd.Flags().StringVar(&q.Sender, "sender", "", "only the person with this `ID`")
	cmd.Flags().StringSliceVar(&by, "by", []string{"channel", "person"}, "what the table's `rows` are: day, channel, person")
	return cmd
}

// usageSum is a line of the table.
type usageSum struct {
	labels               []string
	turns, input, output int64
	costs                map[string]float64 // by currency
}

func (u *usageSum) add(row api.UsageRow) {
	u.turns, u.input, u.output = u.turns+row.Turns, u.input+row.InputTokens, u.output+row.OutputTokens
	if row.Currency != "" {
		u.costs[row.Currency] += row.Cost
	}
}

func (u *usageSum) cells() []string {
	var costs []string
	for _, currency := range slices.Sorted(maps.Keys(u.costs)) {
		costs = append(costs, fmt.Sprintf("%.2f %s", u.costs[currency], currency))
	}
	return append(u.labels, humanize.Comma(u.turns), humanize.Comma(u.input), humanize.Comma(u.output), strings.Join(costs, " + "))
}

// showUsage takes the newest rows first, so that a person has their latest name.
func showUsage(s *screen.Screen, rows []api.UsageRow, by []string, days int) {
	sums, all := map[string]*usageSum{}, usageSum{labels: make([]string, len(by)), costs: map[string]float64{}}
	for _, row := range rows {
		var key string
		var labels []string
		for _, part := range by {
			id, label := usagePart(row, part)
			key, labels = key+id+"\x00", append(labels, label)
		}
		if sums[key] == nil {
			sums[key] = &usageSum{labels: labels, costs: map[string]float64{}}
		}
		sums[key].add(row)
		all.add(row)
	}
	table := [][]string{append(strings.Fields(strings.ToUpper(strings.Join(by, " "))), "TURNS", "TOKENS IN", "TOKENS OUT", "COST")}
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		table = append(table, sums[key].cells())
	}
	if all.labels[0] = "total"; len(sums) > 1 {
		table = append(table, all.cells())
	}
	showTable(s, table, fmt.Sprintf("No turn has run within --days %d.", days))
}

func usagePart(row api.UsageRow, part string) (id, label string) {
	switch part {
	case "day":
		return row.Day, row.Day
	case "channel":
		return row.ChannelName, row.ChannelName
	default:
		return row.SenderID, person(row.SenderName, row.SenderID)
	}
}
