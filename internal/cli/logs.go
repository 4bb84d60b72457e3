package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
)

// followEvery is about as often as a worker writes its trail.
const followEvery = 200 * time.Millisecond

// logs shows the trails of all workspaces as one.
type logs struct {
	screen       *screen.Screen
	channel      string
	last         int
	follow, json bool
	// readers is keyed by state folder.
	readers map[string]*trail.Reader
}

func logsCommand(s *screen.Screen) *cobra.Command {
	l := &logs{screen: s, readers: map[string]*trail.Reader{}}
	cmd := &cobra.Command{
		Use: "logs [NAME]", Short: "Show each message's way: refused, queued, started, approved, delivered",
		Long:    "Reads the trail of every workspace in this home. It holds IDs and reasons, and no message text.",
		Example: "  channel logs\n  channel logs -f ops\n  channel logs -n 1000 --json",
		Args:    takes(0, 1), ValidArgsFunction: channelNames(s, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l.channel = optional(args)
			return l.run(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&l.follow, "follow", "f", false, "keep printing what is new")
	cmd.Flags().IntVarP(&l.last, "lines", "n", 50, "start with this many steps")
	jsonFlag(cmd, &l.json)
	return cmd
}

func (l *logs) run(ctx context.Context) error {
	if l.last < 0 {
		return fmt.Errorf("--lines is %d: give 0 or more", l.last)
	}
	setup, err := open(l.screen, "")
	if err != nil {
		return err
	}
	defer func() {
		for _, reader := range l.readers {
			reader.Close()
		}
	}()
	entries, err := l.news(setup.Home, l.last)
	if err != nil {
		return err
	}
	if len(entries) == 0 && l.channel != "" {
		if err := setup.Know(l.channel); err != nil {
			return err
		}
	}
	if len(entries) == 0 && !l.follow && !l.json && l.last > 0 {
		l.screen.Say("No message has arrived yet. If one was sent, run `channel doctor`.")
	}
	for err == nil {
		if err = l.print(entries); err != nil || !l.follow || !routines.Sleep(ctx, followEvery) {
			break
		}
		entries, err = l.news(setup.Home, many)
	}
	return err
}

// news returns the latest entries since the last call, oldest first.
func (l *logs) news(h home.Home, most int) ([]trail.Entry, error) {
	var entries []trail.Entry
	trim := func() {
		slices.SortStableFunc(entries, func(a, b trail.Entry) int { return a.Time.Compare(b.Time) })
		entries = slices.Delete(entries, 0, max(0, len(entries)-most))
	}
	dirs, err := local.States(h)
	for _, dir := range dirs {
		if l.readers[dir] == nil {
			l.readers[dir] = trail.NewReader(dir)
		}
		err = errors.Join(err, l.readers[dir].Read(func(entry trail.Entry) {
			if l.channel == "" || entry.Channel == l.channel {
				entries = append(entries, entry)
			}
			if len(entries)/2 > most {
				trim()
			}
		}))
	}
	trim()
	return entries, err
}

func (l *logs) print(entries []trail.Entry) error {
	for _, e := range entries {
		if l.json {
			if err := l.screen.JSON(e); err != nil {
				return err
			}
			continue
		}
		what := string(e.Step)
		if e.Detail != "" {
			what += ": " + e.Detail
		}
		l.screen.Say("%s  %s  chat %s  from %s  message %s  %s", clock(e.Time), e.Channel, e.Chat, cmp.Or(e.Sender, "-"), cmp.Or(e.Message, "-"), what)
	}
	return nil
}
