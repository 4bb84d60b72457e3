package schedule

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	maxJobs   = 10
	maxPrompt = 4000
	example   = "For example:\n\n`/loop add \"30 9 * * 1-5\" --tz Europe/Berlin Summarise yesterday's commits`\n\n" +
		"The fields are minute, hour, day, month and weekday; `--tz` is optional. There are also `/loop list`, `/loop inspect ID` and `/loop cancel ID`."
)

// Commands returns the feature's rows.
func (s *Scheduler) Commands() []command.Spec {
	return []command.Spec{{Name: "loop", Args: `add "CRON" PROMPT|list|inspect|cancel`, Help: "Run a prompt on a schedule", ChatWide: true, Run: s.run}}
}

func (s *Scheduler) run(_ context.Context, call command.Call) (command.Reply, error) {
	jobs, err := store.Query(s.Env.DB, func(tx *store.Tx) ([]job, error) { return s.jobs(tx, "chat = ?", call.Message.Reply.Chat) })
	if err != nil {
		return command.Reply{}, err
	}
	verb, rest := command.Word(call.Args)
	i := slices.IndexFunc(jobs, func(j job) bool { return strings.EqualFold(j.id, rest) })
	switch {
	case verb == "add":
		return s.add(call, rest, len(jobs))
	case verb == "list":
		return list(jobs)
	case verb != "inspect" && verb != "cancel":
		return command.Say("I can run a prompt on a schedule. %s", example)
	case i < 0:
		return command.Say("This chat has no schedule with that ID. `/loop list` shows them.")
	case verb == "inspect":
		return inspect(&jobs[i])
	case !call.Operator && jobs[i].Owner.ID != call.Message.Sender.ID:
		return command.Say("Only its owner or an operator can cancel a schedule.")
	}
	err = s.Env.DB.Write(func(tx *store.Tx) error {
		return errors.Join(
			tx.Exec("DELETE FROM loops WHERE channel = ? AND id = ?", s.Env.Channel, jobs[i].id),
			conversation.Routes(s.Env.Channel).Forget(tx, jobs[i].Conversation),
		)
	})
	return command.Reply{Text: "Cancelled the schedule `" + jobs[i].id + "`."}, err
}

func (s *Scheduler) add(call command.Call, args string, existing int) (command.Reply, error) {
	from := call.Message.Reply
	to := chat.Target{Chat: from.Chat, Thread: from.Thread, Group: from.Group, User: from.User}
	switch {
	case !s.CanPush(to):
		return command.Say("This platform does not let me write here unprompted, so a schedule could not answer.")
	case existing >= maxJobs:
		return command.Say("This chat has %d schedules, the most it can. Cancel one first.", maxJobs)
	}
	j, err := parseJob(args, cmp.Or(s.Zone, machineZone()))
	if err != nil {
		return command.Say("Nothing was added: %s. %s", render.Escape(prompttext.Cut(err.Error(), 200)), example)
	}
	// The ID derives from the call, so running it twice adds one job.
	sum := sha256.Sum256([]byte(call.Key))
	j.id, j.Owner, j.To = hex.EncodeToString(sum[:4]), call.Message.Sender, to
	j.Conversation = conversation.Conversation{Key: store.Key("loop", j.id), Workspace: call.Conversation.Workspace, Label: "[loop " + j.id + "]"}
	err = s.Env.DB.Write(func(tx *store.Tx) error {
		return tx.Exec("INSERT OR IGNORE INTO loops VALUES (?, ?, ?, ?, ?)", s.Env.Channel, j.id, to.Chat, store.AsJSON(j), j.due)
	})
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return command.Reply{Text: fmt.Sprintf("Added the schedule `%s`; %s.", j.id, j.state())}, err
}

// zoneFlag finds --tz before or after a prompt, also with a phone's dash.
var zoneFlag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:--|—|–)tz(?:=|\s+)(\S+)|\s(?:--|—|–)tz(?:=|\s+)(\S+)$`)
})

// parseJob reads `"CRON" [--tz ZONE] PROMPT`, also with a phone's quotes.
func parseJob(args, zone string) (*job, error) {
	isQuote := func(r rune) bool { return strings.ContainsRune(`"'“”„‘’«»`, r) }
	rest := strings.TrimLeftFunc(args, isQuote)
	end := strings.IndexFunc(rest, isQuote)
	if rest == args || end < 0 {
		return nil, errors.New("the cron line needs quotes around it")
	}
	j := &job{Cron: strings.TrimSpace(rest[:end]), Zone: zone, Prompt: strings.TrimSpace(strings.TrimLeftFunc(rest[end:], isQuote))}
	if found := zoneFlag().FindStringSubmatch(j.Prompt); found != nil {
		j.Zone, j.Prompt = found[1]+found[2], strings.TrimSpace(strings.Replace(j.Prompt, found[0], "", 1))
	}
	when, err := parseSchedule(j.Cron, j.Zone)
	if err != nil {
		return nil, err
	}
	first := when.next(time.Now())
	switch {
	case first.IsZero():
		return nil, errors.New("that date never comes")
	case j.Prompt == "":
		return nil, errors.New("the prompt is missing")
	case prompttext.Cut(j.Prompt, maxPrompt) != j.Prompt:
		return nil, fmt.Errorf("the prompt is longer than %d characters", maxPrompt)
	}
	j.due = first.UnixMilli()
	return j, nil
}

// machineZone finds the IANA name, which package time does not give, so that a job
// keeps its zone when the machine's changes.
func machineZone() string {
	link, _ := os.Readlink("/etc/localtime")
	_, linked, _ := strings.Cut(link, "zoneinfo/")
	name := cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), linked)
	if _, err := time.LoadLocation(name); err != nil || name == "" {
		return "UTC"
	}
	return name
}

func (j *job) local(t time.Time) string {
	if zone, err := time.LoadLocation(j.Zone); err == nil {
		t = t.In(zone)
	}
	return t.Format("Mon 2006-01-02 15:04 ") + render.Escape(j.Zone)
}

func (j *job) state() string {
	if j.due == 0 {
		return "disabled: " + render.Escape(cmp.Or(j.Disabled, "it has no further date"))
	}
	return "next run " + j.local(time.UnixMilli(j.due))
}

func list(jobs []job) (command.Reply, error) {
	if len(jobs) == 0 {
		return command.Say("This chat has no schedules. %s", example)
	}
	lines := make([]string, len(jobs))
	for i, j := range jobs {
		lines[i] = fmt.Sprintf("- `%s` %s %s; %s", j.id, render.Span(j.Cron), render.Escape(prompttext.Line(j.Prompt, 60)), j.state())
	}
	return command.Reply{Text: strings.Join(lines, "\n")}, nil
}

func inspect(j *job) (command.Reply, error) {
	last := "none yet"
	if j.Last.Run != "" {
		last = j.local(j.Last.At) + ", " + j.Last.Run
	}
	return command.Say("**Schedule:** %s, %s\n**Owner:** %s\n**Last run:** %s\n**Its reply:** %s\n\n%s",
		render.Span(j.Cron), j.state(), render.Escape(prompttext.Name(j.Owner)), last, cmp.Or(j.Last.Delivery, "none"), render.Code(j.Prompt))
}
