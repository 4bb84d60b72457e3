package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
)

func TestOccurrencesAcrossClockChanges(t *testing.T) {
	for _, c := range []struct {
		name, cron, zone, after string
		want                    []string
	}{
		{"a skipped time runs as the clocks land", "30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z",
			[]string{"03-28 03:00 CEST", "03-29 02:30 CEST"}},
		{"several skipped times run once", "*/20 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z",
			[]string{"03-28 03:00 CEST", "03-29 02:00 CEST"}},
		{"a repeated time runs once", "30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z",
			[]string{"10-31 02:30 CEST", "11-01 02:30 CET"}},
		{"also after a start in the repeated hour", "30 2 * * *", "Europe/Berlin", "2027-10-31T01:10:00Z",
			[]string{"11-01 02:30 CET"}},
		{"an hourly job runs in both hours", "30 * * * *", "Europe/Berlin", "2027-10-31T00:00:00Z",
			[]string{"10-31 02:30 CEST", "10-31 02:30 CET", "10-31 03:30 CET"}},
		{"west of Greenwich", "30 1 * * *", "America/New_York", "2027-11-06T12:00:00Z",
			[]string{"11-07 01:30 EDT", "11-08 01:30 EST"}},
		{"a zone with no changes", "0 9 * * 1", "UTC", "2027-01-02T00:00:00Z", []string{"01-04 09:00 UTC", "01-11 09:00 UTC"}},
	} {
		s, err := parseSchedule(lang.English, c.cron, c.zone)
		at, timeErr := time.Parse(time.RFC3339, c.after)
		if err != nil || timeErr != nil {
			t.Fatal(err, timeErr)
		}
		var got []string
		for range c.want {
			at = s.next(at)
			got = append(got, at.In(s.zone).Format("01-02 15:04 MST"))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func FuzzParseJob(f *testing.F) {
	for _, args := range []string{
		`"30 9 * * 1-5" --tz Europe/Berlin go`, `“@daily” go`, `"TZ=x" go`, `"`, `"*/0 * * * *" go`, "in 1h30m go", "in 1ſ go", "at tomorrow 9pm go",
	} {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		now := time.Now()
		if j, err := parseJob(args, now); err == nil && (j.due <= now.UnixMilli() || j.Prompt == "") {
			t.Errorf("accepted %+v", j)
		}
	})
}

func parseJob(args string, now time.Time) (*job, error) {
	wanted, err := parseArgs(lang.English, args)
	if err != nil {
		return nil, err
	}
	return newJob(lang.English, wanted, "Europe/Berlin", now)
}

func TestFirstOccurrence(t *testing.T) {
	now := time.Date(2027, 3, 27, 13, 0, 0, 0, time.UTC) // 14:00 in Berlin, on the day before the clocks skip 02:00
	for args, want := range map[string]string{
		"in 20m go":                      "Sat 2027-03-27 14:20 Europe/Berlin go",
		"In 20 minutes make tea":         "Sat 2027-03-27 14:20 Europe/Berlin make tea",
		"in 1h 30m 3 more things":        "Sat 2027-03-27 15:30 Europe/Berlin 3 more things",
		"in 1.5h\ngo":                    "Sat 2027-03-27 15:30 Europe/Berlin go",
		"in 1w2d go":                     "Mon 2027-04-05 15:00 Europe/Berlin go",
		"at 17:30 go":                    "Sat 2027-03-27 17:30 Europe/Berlin go",
		"at 3:30 PM go":                  "Sat 2027-03-27 15:30 Europe/Berlin go",
		"at 9am amend it":                "Sun 2027-03-28 09:00 Europe/Berlin amend it",
		"at 9:00 amend it":               "Sun 2027-03-28 09:00 Europe/Berlin amend it",
		"at 14:00 go":                    "Sun 2027-03-28 14:00 Europe/Berlin go",
		"at 02:30 go":                    "Sun 2027-03-28 03:00 Europe/Berlin go",
		"at tomorrow 18:00 go":           "Sun 2027-03-28 18:00 Europe/Berlin go",
		"at 2027-12-24T18:00 go":         "Fri 2027-12-24 18:00 Europe/Berlin go",
		"at 2027-12-24T18:00:00Z go":     "Fri 2027-12-24 19:00 Europe/Berlin go",
		"at 23:00 --tz Asia/Shanghai 去":  "Sat 2027-03-27 23:00 Asia/Shanghai 去",
		"@daily go":                      "Sun 2027-03-28 00:00 Europe/Berlin go",
		`"0 9 * * 7" go`:                 "Sun 2027-03-28 09:00 Europe/Berlin go",
		`"0 9 * * 1,5-7" go`:             "Sun 2027-03-28 09:00 Europe/Berlin go",
		`"0 9 * * 2-7/2" go`:             "Tue 2027-03-30 09:00 Europe/Berlin go",
		`"0 9 * * 17" go`:                "the cron line is wrong",
		"at today 9:00 go":               "that time has passed; it is now 2027-03-27 14:00 Europe/Berlin",
		"at 2027-02-30 9:00 go":          "the time should look like",
		"at 25:00 go":                    "the time should look like",
		"at noon go":                     "the time should look like",
		"in 20 make tea":                 "the delay should look like",
		"in 2 months go":                 "the delay should look like",
		"in 0m go":                       "the delay must be between",
		"in 99999999999999999999999d go": "the delay must be between",
		"in 20m":                         "the prompt is missing",
		"in 20m go --tz Europe/Atlantis": `the time zone "Europe/Atlantis" is unknown`,
	} {
		j, err := parseJob(args, now)
		if err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", args, err, want)
		} else if err == nil && j.local(lang.English, time.UnixMilli(j.due))+" "+j.Prompt != want {
			t.Errorf("%q: got %s %q, want %s", args, j.local(lang.English, time.UnixMilli(j.due)), j.Prompt, want)
		}
	}
}

func TestOnlyALastLineOfItsOwnIsSilence(t *testing.T) {
	for answer, want := range map[string]bool{
		"": true, "NO_REPLY\n": true, "Let me look.\n\n**NO_REPLY**": true,
		"NO_REPLY\n\nBut the build is red.": false, "The sender is NO_REPLY": false,
	} {
		if isSilent(answer) != want {
			t.Errorf("%q: want %v", answer, want)
		}
	}
}
