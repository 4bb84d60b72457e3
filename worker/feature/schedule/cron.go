package schedule

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/robfig/cron/v3"

	"github.com/chanfleet/chanfleet/internal/lang"
)

// schedule is a cron line in a time zone.
type schedule struct {
	spec cron.SpecSchedule
	zone *time.Location
}

func parseZone(l lang.Language, name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, errors.New(l.T("the time zone %q is unknown", name))
	}
	return zone, nil
}

func parseSchedule(l lang.Language, line, zoneName string) (schedule, error) {
	zone, err := parseZone(l, zoneName)
	if err != nil {
		return schedule{}, err
	}
	if strings.Contains(line, "=") { // The library would take a zone here too, and can panic on it.
		return schedule{}, errors.New(l.T("the time zone belongs after the cron line"))
	}
	parsed, err := cron.ParseStandard(sundayAsZero(line))
	if err != nil {
		return schedule{}, errors.New(l.T("the cron line is wrong: %v", err))
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return schedule{}, errors.New(l.T("the cron line needs five fields"))
	}
	return schedule{*spec, zone}, nil
}

// sundayAsZero rewrites the weekday 7, which crontab takes and the library does not.
func sundayAsZero(line string) string {
	fields := strings.Fields(line)
	if len(fields) != 5 {
		return line
	}
	days := strings.Split(fields[4], ",")
	for i, item := range days {
		span, stepText, _ := strings.Cut(item, "/")
		from, fromErr := strconv.Atoi(strings.TrimSuffix(span, "-7"))
		step, stepErr := strconv.Atoi(cmp.Or(stepText, "1"))
		if !strings.HasSuffix(span, "7") || fromErr != nil || stepErr != nil || from < 0 || from > 7 || step < 1 {
			continue
		}
		var listed []string
		for day := from; day <= 7; day += min(step, 8) {
			listed = append(listed, strconv.Itoa(day%7))
		}
		days[i] = strings.Join(listed, ",")
	}
	return strings.Join(fields[:4], " ") + " " + strings.Join(days, ",")
}

// next returns the first occurrence after a time, or zero if there is none.
//
// A job for certain hours follows the wall clock: when the clocks skip its time it
// runs as they land, and when they repeat its time it runs once. The library
// would skip the first and double the second, so it is asked on a clock that never
// changes.
func (s schedule) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	spec := s.spec
	if spec.Hour&everyHour == everyHour {
		spec.Location = s.zone
		return spec.Next(after)
	}
	spec.Location = time.UTC
	for wall := spec.Next(wallClock(after.In(s.zone))); !wall.IsZero(); wall = spec.Next(wall) {
		if at := s.firstReading(wall); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// wallClock is what clocks in t's zone show, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReading is the first moment at which the zone's clocks show wall or later.
func (s schedule) firstReading(wall time.Time) time.Time {
	for at := wall.Add(-24 * time.Hour).In(s.zone); ; {
		_, change := at.ZoneBounds()
		reached := at.Add(max(0, wall.Sub(wallClock(at))))
		if change.IsZero() || reached.Before(change) {
			return reached
		}
		at = change
	}
}
