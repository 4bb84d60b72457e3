package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/records"
)

func auditCommand(s *screen.Screen) *cobra.Command {
	var q api.AuditQuery
	var since string
	cmd := remoteCommand(s, &cobra.Command{
		Use: "audit [NAME]", Short: "Show who asked for what, who decided, and what changed",
		Example: "  channel audit\n  channel audit ops --sender 42 --since 24h\n  channel audit --kind permission --search 'git push' --json",
		Args:    takes(0, 1), ValidArgsFunction: channelNames(s, 1),
	}, func(ctx context.Context, c *call, args []string) (err error) {
		if q.Kind != "" && !slices.Contains(api.AuditKinds(), q.Kind) {
			return fmt.Errorf("--kind must be one of %s", strings.Join(api.AuditKinds(), ", "))
		}
		if q.Limit < 1 {
			return fmt.Errorf("--limit is %d: give 1 or more", q.Limit)
		}
		if q.Since, err = parseSince(since); err != nil {
			return err
		}
		q.Channel = optional(args)
		entries, err := findAudit(ctx, c, q)
		if err != nil {
			return err
		}
		return c.print(api.Audit{Entries: entries}, func() { showAudit(s, entries, q.Limit) })
	})
	flags := cmd.Flags()
	flags.StringVar(&q.Sender, "sender", "", "only what the person with this `ID` asked or decided")
	flags.StringVar(&q.Kind, "kind", "", "only this `kind`: "+strings.Join(api.AuditKinds(), ", "))
	flags.StringVar(&q.Search, "search", "", "only entries with this `text`")
	flags.StringVar(&since, "since", "", "only from this `time`: a date, an RFC 3339 time, or an age such as 24h")
	flags.IntVar(&q.Limit, "limit", records.DefaultAuditLimit, "how many of the newest entries")
	return cmd
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil && age > 0 {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since is %q: give a date such as 2027-01-02, an RFC 3339 time, or an age such as 24h", text)
}

// findAudit returns the newest entries of all workspaces, newest first.
func findAudit(ctx context.Context, c *call, q api.AuditQuery) (found []api.AuditEntry, err error) {
	err = c.eachWorkspace(ctx, remote.Named, func(w workspaceRecords) error {
		for page, left := q, q.Limit; left > 0; left -= page.Limit {
			page.Limit = min(left, api.MaxAuditLimit)
			entries, err := w.Audit(ctx, page)
			if found = append(found, entries...); len(entries) < page.Limit {
				return err
			}
			page.Before = entries[len(entries)-1].ID
		}
		return nil
	})
	slices.SortStableFunc(found, func(a, b api.AuditEntry) int { return b.At.Compare(a.At) })
	return found[:min(len(found), q.Limit)], err
}

// showAudit ends with the newest, as a log does.
func showAudit(s *screen.Screen, entries []api.AuditEntry, limit int) {
	if len(entries) == 0 {
		s.Say("The record has no such entry.")
	} else if len(entries) == limit {
		s.Say("These are the newest %d; --limit shows more.", limit)
	}
	for _, e := range slices.Backward(entries) {
		s.Say("%s  %s  %s  %s%s", clock(e.At), e.ChannelName, cmp.Or(person(e.SenderName, e.SenderID), "-"), e.Kind, verdict(e))
		for line := range strings.SplitSeq(strings.TrimRight(e.What, "\n"), "\n") {
			s.Say("    %s", line)
		}
	}
}

func person(name, id string) string {
	if name == "" || name == id {
		return id
	}
	return name + " (" + id + ")"
}

func verdict(e api.AuditEntry) string {
	who := person(e.DeciderName, e.DeciderID)
	switch decision := ": " + cmp.Or(e.Decision, "no answer"); e.By {
	case "":
		return ""
	case "answer":
		if decision += ", by " + cmp.Or(who, "the command line or the API"); e.Grant != "" {
			decision += fmt.Sprintf(", with the new grant %q", e.Grant)
		}
		return decision
	case "grant":
		return fmt.Sprintf("%s, by the grant %q from %s", decision, e.Grant, cmp.Or(who, "the settings"))
	case "policy":
		return decision + ", by approvalMode"
	default:
		return decision + " (" + strings.ReplaceAll(e.By, "_", " ") + ")"
	}
}
