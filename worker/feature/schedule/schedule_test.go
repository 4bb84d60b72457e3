package schedule

import (
	"slices"
	"testing"
	"time"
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
		s, err := parseSchedule(c.cron, c.zone)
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
	for _, args := range []string{`"30 9 * * 1-5" --tz Europe/Berlin go`, `“@daily” go`, `"TZ=x" go`, `"`, `"*/0 * * * *" go`} {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		before := time.Now().UnixMilli()
		if j, err := parseJob(args, "UTC"); err == nil && (j.due <= before || j.Prompt == "") {
			t.Errorf("accepted %+v", j)
		}
	})
}
