package schedule

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const maxJobs = 10

// Commands returns the feature's rows.
func (s *Scheduler) Commands() []command.Spec {
	run := func(_ context.Context, call command.Call) (command.Reply, error) { return turn.AsReply(s.run(call)) }
	return []command.Spec{{Name: "loop", Args: `in|at|add|list|inspect|cancel`, Help: "Run a prompt later, or on a schedule", ChatWide: true, Run: run}}
}

func (s *Scheduler) run(call command.Call) (command.Reply, error) {
	switch verb, rest := command.Word(call.Args); strings.ToLower(verb) {
	case "in", "at":
		return s.addTyped(call, call.Args)
	case "add":
		return s.addTyped(call, rest)
	case "list":
		return s.List(call)
	case "cancel":
		return s.Cancel(call, rest)
	case "inspect":
		j, err := s.find(call, rest)
		if err != nil {
			return command.Reply{}, err
		}
		return command.Reply{Text: j.inspect(call.Language)}, nil
	}
	return call.Say("I can run a prompt later, or on a schedule. %s", call.Of(examples))
}

func (s *Scheduler) addTyped(call command.Call, args string) (reply command.Reply, err error) {
	wanted, err := parseArgs(call.Language, args)
	var j *job
	if err == nil {
		j, err = s.newJob(call, wanted)
	}
	if err != nil {
		return command.Reply{Text: notAdded(call.Language, err) + " " + call.Of(examples)}, nil
	}
	return s.add(call, j)
}

// Add schedules a prompt as the caller's, in their chat, or fails with a turn.Refusal.
func (s *Scheduler) Add(call command.Call, wanted *agentpb.ChatCall_Schedule) (command.Reply, error) {
	j, err := s.newJob(call, wanted)
	if err != nil {
		return command.Reply{}, turn.Refusal(notAdded(call.Language, err))
	}
	return s.add(call, j)
}

func notAdded(l lang.Language, cause error) string {
	return l.T("Nothing was added: %s.", render.Escape(prompttext.Cut(cause.Error(), 200)))
}

func (s *Scheduler) newJob(call command.Call, wanted *agentpb.ChatCall_Schedule) (*job, error) {
	j, err := newJob(call.Language, wanted, cmp.Or(s.Zone, machineZone()), time.Now())
	if err != nil {
		return nil, err
	}
	// The ID derives from the call, so running it twice adds one job.
	sum, from := sha256.Sum256([]byte(call.Key)), call.Message.Reply
	j.id, j.Owner = hex.EncodeToString(sum[:4]), call.Message.Sender
	j.To = chat.Target{Chat: from.Chat, Thread: from.Thread, Group: from.Group, User: from.User}
	j.Conversation = conversation.Conversation{Key: store.Key("loop", j.id), Workspace: call.Conversation.Workspace, Label: "[loop " + j.id + "]"}
	return j, nil
}

func (s *Scheduler) add(call command.Call, j *job) (command.Reply, error) {
	if !s.CanPush(j.To) {
		return command.Reply{}, turn.Refusal(call.T("This platform does not let me write here unprompted, so a schedule could not answer."))
	}
	err := s.Env.DB.Write(func(tx *store.Tx) error {
		others, err := s.jobs(tx, "chat = ? AND id != ?", j.To.Chat, j.id)
		if err != nil {
			return err
		}
		if len(others) >= maxJobs {
			return turn.Refusal(call.T("This chat has %d schedules, the most it can. Cancel one first.", maxJobs))
		}
		return tx.Exec("INSERT OR IGNORE INTO loops VALUES (?, ?, ?, ?, ?)", s.Env.Channel, j.id, j.To.Chat, store.AsJSON(j), j.due)
	})
	if err != nil {
		return command.Reply{}, err
	}
	routines.Wake(s.changed)
	return command.Reply{Text: j.confirmation(call.Language), Buttons: []chat.Button{{Label: call.T("Cancel it"), Command: "/loop cancel " + j.id}}}, nil
}

func (s *Scheduler) inChat(call command.Call) ([]job, error) {
	return store.Query(s.Env.DB, func(tx *store.Tx) ([]job, error) { return s.jobs(tx, "chat = ?", call.Message.Reply.Chat) })
}

func (s *Scheduler) find(call command.Call, id string) (*job, error) {
	jobs, err := s.inChat(call)
	if i := slices.IndexFunc(jobs, func(j job) bool { return strings.EqualFold(j.id, id) }); i >= 0 {
		return &jobs[i], nil
	}
	return nil, cmp.Or[error](err, turn.Refusal(call.T("This chat has no schedule with that ID. `/loop list` shows them.")))
}

// List describes the schedules of the caller's chat.
func (s *Scheduler) List(call command.Call) (command.Reply, error) {
	jobs, err := s.inChat(call)
	if len(jobs) == 0 {
		return command.Reply{Text: call.T("This chat has no schedules. %s", call.Of(examples))}, err
	}
	lines := make([]string, len(jobs))
	for i := range jobs {
		lines[i] = jobs[i].listed(call.Language)
	}
	return command.Reply{Text: strings.Join(lines, "\n")}, nil
}

// Cancel ends a schedule of the caller's chat, or fails with a turn.Refusal.
func (s *Scheduler) Cancel(call command.Call, id string) (command.Reply, error) {
	j, err := s.find(call, id)
	if err != nil {
		return command.Reply{}, err
	}
	if !call.Operator && j.Owner.ID != call.Message.Sender.ID {
		return command.Reply{}, turn.Refusal(call.T("Only its owner or an operator can cancel a schedule."))
	}
	err = s.Env.DB.Write(func(tx *store.Tx) error {
		return errors.Join(s.remove(tx, j.id), conversation.Routes(s.Env.Channel).Forget(tx, j.Conversation))
	})
	return command.Reply{Text: call.T("Cancelled the schedule `%s`.", j.id)}, err
}
