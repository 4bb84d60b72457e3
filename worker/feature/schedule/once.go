package schedule

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
)

const (
	day      = 24 * time.Hour
	maxDelay = 3650 * day

	// Package time has no days or weeks, and none of the words that people type.
	amountSyntax = `(\d+(?:\.\d+)?) ?(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms])`
	delaySyntax  = `(?:` + amountSyntax + ` ?)+`
	timeSyntax   = `(?:(?:\d{4}-\d\d-\d\d|today|tomorrow)[ T])?\d\d?(?:(?::\d\d){0,2} ?[ap]m|(?::\d\d){1,2}(?:Z|[-+]\d\d:\d\d)?)`
)

var (
	amount     = lazily(amountSyntax)
	wholeDelay = lazily(`^` + delaySyntax + `$`)
)

func lazily(syntax string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + syntax) })
}

// parseDelay reads "20m", "1h30m" or "2 days".
func parseDelay(l lang.Language, text string) (time.Duration, error) {
	if !wholeDelay().MatchString(text) {
		return 0, errors.New(l.T("the delay should look like 20m, 1h30m or 2d"))
	}
	units := map[byte]time.Duration{'w': 7 * day, 'd': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	var total float64
	for _, found := range amount().FindAllStringSubmatch(strings.ToLower(text), -1) {
		count, _ := strconv.ParseFloat(found[1], 64) // Too many digits give infinity.
		total += count * float64(units[found[2][0]])
	}
	if total < float64(time.Second) || total > float64(maxDelay) {
		return 0, errors.New(l.T("the delay must be between a second and ten years"))
	}
	return time.Duration(total), nil
}

// parseTime reads a time of day in now's zone, which may follow a date, "today" or
// "tomorrow". Alone, it means the next time that the clock shows it.
func parseTime(l lang.Language, text string, now time.Time) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		at, err = parseLocal(strings.ToLower(text), now)
	}
	if err != nil {
		return at, errors.New(l.T("the time should look like 15:30, tomorrow 9:00 or 2030-12-24 18:00"))
	}
	if !at.After(now) {
		return at, errors.New(l.T("that time has passed; it is now %s", now.Format("2006-01-02 15:04 ")+now.Location().String()))
	}
	return at, nil
}

func parseLocal(text string, now time.Time) (time.Time, error) {
	today := wallClock(now).Truncate(day)
	text = strings.NewReplacer(
		"today", today.Format(time.DateOnly), "tomorrow", today.Add(day).Format(time.DateOnly), " am", "am", " pm", "pm", "t", " ",
	).Replace(text)
	// As with a cron line, a time that the clocks skip comes as they land.
	local := schedule{zone: now.Location()}.firstReading
	for _, clock := range []string{"15:04", "15:04:05", "3pm", "3:04pm", "3:04:05pm"} {
		if wall, err := time.Parse(time.DateOnly+" "+clock, text); err == nil {
			return local(wall), nil
		}
		if wall, err := time.Parse(time.DateOnly+" "+clock, today.Format(time.DateOnly)+" "+text); err == nil {
			if !local(wall).After(now) {
				wall = wall.Add(day)
			}
			return local(wall), nil
		}
	}
	return time.Time{}, errors.New("no layout fits")
}
