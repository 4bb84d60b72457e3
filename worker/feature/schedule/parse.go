package schedule

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
)

const maxPrompt = 4000

var (
	// zoneFlag finds --tz before or after a prompt, also with a phone's dash.
	zoneFlag     = lazily(`^(?:--|—|–)tz(?:=|\s+)(\S+)|\s(?:--|—|–)tz(?:=|\s+)(\S+)$`)
	leadingDelay = lazily(`^` + delaySyntax + `(?:\s|$)`)
	leadingTime  = lazily(`^` + timeSyntax + `(?:\s|$)`)
)

// parseArgs reads `WHEN [--tz ZONE] PROMPT`. WHEN is `in DELAY`, `at TIME`, a word such as
// @daily, or a cron line in quotes, which can be a phone's.
func parseArgs(l lang.Language, args string) (*agentpb.ChatCall_Schedule, error) {
	wanted := &agentpb.ChatCall_Schedule{}
	// What does not fit is taken as one word, so that the error is about the time.
	split := func(when, text string) (string, string) {
		if when == "" {
			return command.Word(text)
		}
		return strings.TrimSpace(when), text[len(when):]
	}
	switch word, rest := command.Word(args); {
	case strings.HasPrefix(word, "@"):
		wanted.Cron, wanted.Prompt = word, rest
	case strings.EqualFold(word, "in"):
		wanted.In, wanted.Prompt = split(leadingDelay().FindString(rest), rest)
	case strings.EqualFold(word, "at"):
		wanted.At, wanted.Prompt = split(leadingTime().FindString(rest), rest)
	default:
		isQuote := func(r rune) bool { return strings.ContainsRune(`"'“”„‘’«»`, r) }
		rest = strings.TrimLeftFunc(args, isQuote)
		end := strings.IndexFunc(rest, isQuote)
		if rest == args || end < 0 {
			return nil, errors.New(l.T("the cron line needs quotes around it"))
		}
		wanted.Cron, wanted.Prompt = rest[:end], strings.TrimLeftFunc(rest[end:], isQuote)
	}
	wanted.Prompt = strings.TrimSpace(wanted.GetPrompt())
	if found := zoneFlag().FindStringSubmatch(wanted.GetPrompt()); found != nil {
		wanted.Zone, wanted.Prompt = found[1]+found[2], strings.Replace(wanted.GetPrompt(), found[0], "", 1)
	}
	return wanted, nil
}

// newJob checks what is wanted, and finds its first occurrence.
func newJob(l lang.Language, wanted *agentpb.ChatCall_Schedule, zone string, now time.Time) (*job, error) {
	j := &job{Cron: strings.TrimSpace(wanted.GetCron()), Zone: cmp.Or(wanted.GetZone(), zone), Prompt: strings.TrimSpace(wanted.GetPrompt())}
	first, err := j.first(l, strings.TrimSpace(wanted.GetIn()), strings.TrimSpace(wanted.GetAt()), now)
	switch {
	case err != nil:
		return nil, err
	case first.IsZero():
		return nil, errors.New(l.T("that date never comes"))
	case j.Prompt == "":
		return nil, errors.New(l.T("the prompt is missing"))
	case prompttext.Cut(j.Prompt, maxPrompt) != j.Prompt:
		return nil, errors.New(l.T("the prompt is longer than %d characters", maxPrompt))
	}
	j.due = first.UnixMilli()
	return j, nil
}

func (j *job) first(l lang.Language, in, at string, now time.Time) (time.Time, error) {
	zone, err := parseZone(l, j.Zone)
	switch {
	case err != nil:
		return time.Time{}, err
	case in != "" && at+j.Cron == "":
		delay, err := parseDelay(l, in)
		return now.Add(delay), err
	case at != "" && in+j.Cron == "":
		return parseTime(l, at, now.In(zone))
	case j.Cron != "" && in+at == "":
		when, err := parseSchedule(l, j.Cron, j.Zone)
		if err != nil {
			return time.Time{}, err
		}
		return when.next(now), nil
	}
	return time.Time{}, errors.New(l.T("it needs exactly one of a delay, a time and a cron line"))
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
