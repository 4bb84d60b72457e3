// Package schedule runs prompts later, once or by a cron line. Each occurrence is claimed in the same
// transaction that submits its turn, so it runs once whatever restarts; of those
// missed, only one is caught up.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "loops"}

// maxSleep bounds how late a job runs after the machine's clock jumps or it wakes.
const maxSleep = time.Minute

// Config is what a Scheduler needs.
type Config struct {
	Env    env.Env
	Turns  *turn.Engine
	Outbox *outbox.Outbox
	// Refusal says why a message's sender may not talk there now, or "".
	Refusal func(*chat.Envelope) (string, error)
	// CanPush reports whether the platform can send somewhere unprompted.
	CanPush func(chat.Target) bool
	// Zone is the default for new jobs; "" means the machine's.
	Zone string
}

// Scheduler runs one channel's jobs.
type Scheduler struct {
	Config
	changed chan struct{}
}

// New returns a scheduler.
func New(config Config) *Scheduler { return &Scheduler{config, make(chan struct{}, 1)} }

type job struct {
	// Cron is empty for a job that runs once.
	Cron         string                    `json:"cron"`
	Zone         string                    `json:"zone"`
	Prompt       string                    `json:"prompt"`
	Owner        chat.Sender               `json:"owner"`
	To           chat.Target               `json:"to"`
	Conversation conversation.Conversation `json:"conversation"`
	// Disabled says why the job no longer runs.
	Disabled lang.Text `json:"disabled,omitempty"`
	Last     report    `json:"last,omitzero"`

	id  string
	due int64 // Unix milliseconds; 0 if disabled
}

func (j *job) once() bool { return j.Cron == "" }

// report is how an occurrence went. A run can succeed and its delivery fail.
type report struct {
	At       time.Time     `json:"at"`
	Run      lang.Text     `json:"run"`
	Delivery turn.Delivery `json:"delivery,omitempty"`
}

func (s *Scheduler) jobs(tx *store.Tx, where string, args ...any) ([]job, error) {
	return store.All(tx, func(j *job) []any { return []any{&j.id, store.AsJSON(j), &j.due} },
		"SELECT id, job, coalesce(due, 0) FROM loops WHERE channel = ? AND "+where+" ORDER BY due", append([]any{s.Env.Channel}, args...)...)
}

// update changes a job, unless it has been cancelled.
func (s *Scheduler) update(tx *store.Tx, id string, change func(*job) error) error {
	found, err := s.jobs(tx, "id = ?", id)
	if len(found) == 0 {
		return err
	}
	j := &found[0]
	if err := change(j); err != nil {
		return err
	}
	return tx.Exec("UPDATE loops SET job = ?, due = nullif(?, 0) WHERE channel = ? AND id = ?", store.AsJSON(j), j.due, s.Env.Channel, id)
}

func (s *Scheduler) remove(tx *store.Tx, id string) error {
	return tx.Exec("DELETE FROM loops WHERE channel = ? AND id = ?", s.Env.Channel, id)
}

// Run fires jobs until ctx is done. With none it holds no timer.
func (s *Scheduler) Run(ctx context.Context) {
	for {
		next, err := s.fireDue(time.Now())
		var wake <-chan time.Time
		if err != nil {
			s.Env.Log.Error("schedules could not be run; trying again", "error", err)
			wake = time.After(maxSleep / 6)
		} else if !next.IsZero() {
			wake = time.After(min(time.Until(next), maxSleep))
		}
		select {
		case <-wake:
		case <-s.changed:
		case <-ctx.Done():
			return
		}
	}
}

// fireDue returns when to look again, or zero if there is no job.
func (s *Scheduler) fireDue(now time.Time) (next time.Time, err error) {
	var soonest int64
	due, err := store.Query(s.Env.DB, func(tx *store.Tx) ([]job, error) { return s.jobs(tx, "due <= ?", now.UnixMilli()) })
	for _, j := range due {
		err = errors.Join(err, s.fire(&j, now))
	}
	err = errors.Join(err, s.Env.DB.Read(func(tx *store.Tx) error {
		return tx.Row("SELECT coalesce(min(due), 0) FROM loops WHERE channel = ?", s.Env.Channel).Scan(&soonest)
	}))
	if soonest == 0 {
		return time.Time{}, err
	}
	return time.UnixMilli(soonest), err
}

func (s *Scheduler) fire(due *job, now time.Time) error {
	request := due.request(now)
	refusal, err := s.Refusal(&request.Message)
	if err != nil {
		return err
	}
	return s.Env.DB.Write(func(tx *store.Tx) error {
		return s.update(tx, due.id, func(j *job) error {
			when, err := parseSchedule(s.Env.Language, j.Cron, j.Zone)
			switch {
			case refusal != "":
				j.due, j.Disabled = 0, ownerLostAccess
				return nil
			case j.once(): // It has no later occurrence, so it is never skipped.
				return errors.Join(s.remove(tx, j.id), s.Turns.Submit(tx, request))
			case err != nil:
				j.due, j.Disabled = 0, lang.Text(err.Error())
				return nil
			}
			j.due = max(0, when.next(now).UnixMilli())
			if _, waiting := s.Turns.State(j.Conversation); waiting > 0 || s.Outbox.Full(j.To.Chat) {
				j.Last = report{At: now, Run: runSkipped}
				return nil
			}
			j.Last = report{At: now, Run: runStarted}
			return s.Turns.Submit(tx, request)
		})
	})
}

func (j *job) request(now time.Time) turn.Request {
	note := "[This run is unattended. It is a scheduled task, and your answer goes to a chat. " +
		"If the task leaves you with nothing to report, answer only " + silence + ".]"
	if j.once() {
		note = fmt.Sprintf("[This run is unattended. It is a task or reminder that was scheduled for %s, and it is now %s. "+
			"Carry it out, and do not schedule it again. Your answer goes to the chat.]",
			j.local(lang.English, time.UnixMilli(j.due)), j.local(lang.English, now))
	}
	return turn.Request{
		Origin:       turn.FromSchedule,
		Conversation: j.Conversation,
		Quiet:        !j.once(),
		Message: chat.Envelope{
			ID: chat.MessageID(fmt.Sprintf("%s@%d", j.id, j.due/1000)), Sender: j.Owner, Reply: j.To, Mentioned: true,
			Text: note + "\n\n" + prompttext.Attribute(j.Owner, j.Prompt),
		},
	}
}

// Watch records how an occurrence ended.
func (s *Scheduler) Watch(t *turn.Turn, event chat.Event) {
	if t.Origin != turn.FromSchedule || !turn.Over(event) {
		return
	}
	outcome := t.Outcome
	ending := cmp.Or(outcome.Run, event.Type)
	run := endings[ending]
	if ending == chat.Completed && outcome.Delivery == "" {
		run = runSilent
	}
	id, _, _ := strings.Cut(string(t.Message.ID), "@")
	_ = s.Env.WriteRetrying(func(tx *store.Tx) error {
		return s.update(tx, id, func(j *job) error {
			j.Last.Run, j.Last.Delivery = run, outcome.Delivery
			return nil
		})
	})
}
