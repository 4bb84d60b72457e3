package schedule

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
)

const examples = lang.Text("For example:\n\n`/loop in 20m Remind me to call Sam`\n`/loop at 17:30 Check the deploy`\n" +
	"`/loop add \"30 9 * * 1-5\" --tz Europe/Berlin Summarise yesterday's commits`\n\n" +
	"The fields are minute, hour, day, month and weekday; `--tz` is optional. There are also `/loop list`, `/loop inspect ID` and `/loop cancel ID`.")

// These are stored in English, and translated when they are shown.
const (
	ownerLostAccess = lang.Text("its owner lost access")
	runStarted      = lang.Text("started")
	runSkipped      = lang.Text("skipped, since earlier runs still wait")
	runSilent       = lang.Text("completed, with nothing to report")
)

var (
	endings = map[chat.EventType]lang.Text{
		chat.Completed: lang.Text("completed"), chat.Cancelled: lang.Text("cancelled"), chat.Failed: lang.Text("failed"),
	}
	deliveries = map[turn.Delivery]lang.Text{
		"": lang.Text("none"), turn.Delivered: lang.Text("delivered"), turn.Waiting: lang.Text("waiting"), turn.Refused: lang.Text("refused"),
	}
	weekdays = [...]lang.Text{
		lang.Text("Sun"), lang.Text("Mon"), lang.Text("Tue"), lang.Text("Wed"), lang.Text("Thu"), lang.Text("Fri"), lang.Text("Sat"),
	}
)

func (j *job) local(l lang.Language, t time.Time) string {
	if zone, err := time.LoadLocation(j.Zone); err == nil {
		t = t.In(zone)
	}
	return l.Of(weekdays[t.Weekday()]) + t.Format(" 2006-01-02 15:04 ") + j.Zone
}

func (j *job) state(l lang.Language) string {
	switch {
	case j.due == 0:
		return l.T("disabled: %s", render.Escape(l.Of(cmp.Or(j.Disabled, lang.Text("it has no further date")))))
	case j.once():
		return l.T("it runs on %s", render.Escape(j.local(l, time.UnixMilli(j.due))))
	}
	return l.T("next run %s", render.Escape(j.local(l, time.UnixMilli(j.due))))
}

func (j *job) rhythm(l lang.Language) string {
	if j.once() {
		return l.T("once")
	}
	return render.Span(j.Cron)
}

// confirmation has the whole prompt, since an agent may have written it.
func (j *job) confirmation(l lang.Language) string {
	return l.T("Added the schedule `%s` (%s); %s. `/loop cancel %[1]s` ends it.", j.id, j.rhythm(l), j.state(l)) + "\n\n" + render.Code(j.Prompt)
}

func (j *job) listed(l lang.Language) string {
	return fmt.Sprintf("- `%s` %s %s; %s", j.id, j.rhythm(l), render.Escape(prompttext.Line(j.Prompt, 60)), j.state(l))
}

func (j *job) inspect(l lang.Language) string {
	last := l.T("none yet")
	if j.Last.Run != "" {
		last = render.Escape(j.local(l, j.Last.At)) + ", " + l.Of(j.Last.Run)
	}
	return l.T("**Schedule:** %s, %s\n**Owner:** %s\n**Last run:** %s\n**Its reply:** %s\n\n%s",
		j.rhythm(l), j.state(l), render.Escape(prompttext.Name(j.Owner)), last, l.Of(deliveries[j.Last.Delivery]), render.Code(j.Prompt))
}
