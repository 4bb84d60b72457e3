package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

const usage = "Use `/session current`, `/session new NAME [--worktree]`, `/session use NAME`, `/session cancel [NAME]` or `/session close NAME`."

// Commands returns the feature's rows.
func (c *Catalog) Commands() []command.Spec {
	return []command.Spec{
		{Name: "sessions", Args: "[all]", Help: "List your tasks", Run: c.handle((*request).list)},
		{Name: "session", Args: "current|new|use|cancel|close [NAME]", Help: "Work with named tasks", ChatWide: true, Run: c.handle((*request).dispatch)},
	}
}

// request is one command, with its sender's tasks.
type request struct {
	*Catalog
	call  command.Call
	owner owner
	// tasks starts with the ordinary conversation, which has no row.
	tasks []task
}

func (c *Catalog) handle(run func(*request) (command.Reply, error)) command.Handler {
	return func(_ context.Context, call command.Call) (command.Reply, error) {
		r := &request{Catalog: c, call: call, owner: c.ownerOf(&call.Message)}
		err := c.env.DB.Read(func(tx *store.Tx) error {
			ordinary, routeErr := c.ordinary(tx, &call.Message)
			ordinary.Task = defaultName
			stored, err := r.owner.list(tx)
			r.tasks = append([]task{{Conversation: ordinary, selected: call.Conversation.Task == ""}}, stored...)
			return errors.Join(routeErr, err)
		})
		if err != nil {
			return command.Reply{}, err
		}
		return run(r)
	}
}

// find returns the task of that name, whatever the case, or the selected one for "".
func (r *request) find(name string) *task {
	i := slices.IndexFunc(r.tasks, func(t task) bool { return strings.EqualFold(t.name(), name) || name == "" && t.selected })
	if i < 0 {
		return nil
	}
	return &r.tasks[i]
}

func (r *request) full() bool {
	open := 0
	for _, t := range r.tasks[1:] {
		if !t.Closed {
			open++
		}
	}
	return open >= maxOpen
}

func sayFull() (command.Reply, error) {
	return command.Say("You have %d open tasks, the most there can be. Close one with `/session close NAME`.", maxOpen)
}

func (r *request) dispatch() (command.Reply, error) {
	verb, name := command.Word(r.call.Args)
	if verb == "new" {
		return r.create(command.Word(name))
	}
	t := r.find(name)
	switch {
	case !slices.Contains([]string{"", "current", "use", "cancel", "close"}, verb), name == "" && (verb == "use" || verb == "close"):
		return command.Say(usage)
	case t == nil:
		return command.Say("You have no task of that name. /sessions lists yours.")
	case verb == "use":
		return r.use(t)
	case verb == "cancel":
		return r.cancel(t)
	case verb == "close":
		return r.close(t)
	default:
		return command.Reply{Text: r.describe(t)}, nil
	}
}

func (r *request) list() (command.Reply, error) {
	var lines []string
	for _, t := range r.tasks {
		if !t.Closed || r.call.Args == "all" {
			lines = append(lines, "- "+r.describe(&t))
		}
	}
	return command.Say("%s\n\nStart another with `/session new NAME`.", strings.Join(lines, "\n"))
}

func (r *request) describe(t *task) string {
	state := "idle"
	if active, _ := r.turns.State(t.Conversation); active != nil {
		state = "working"
	} else if t.Closed {
		state = "closed"
	}
	if t.Worktree != "" {
		state += ", on the branch `" + t.branch() + "`"
	}
	if t.selected {
		state += " (selected)"
	}
	return "`" + t.name() + "`: " + state
}

func validName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= maxName && strings.Trim(name, allowed) == ""
}

func (r *request) create(name, flag string) (command.Reply, error) {
	// Phones turn two hyphens into a dash.
	isolated := flag == "--worktree" || flag == "—worktree"
	switch {
	case !validName(name) || name == "--worktree" || flag != "" && !isolated:
		return command.Say("A task's name has 1 to %d letters, digits, `_` or `-`, as in `/session new fix-login --worktree`.", maxName)
	case r.find(name) != nil:
		return command.Say("You have a task of that name. `/session use %s` selects it.", r.find(name).name())
	case r.full():
		return sayFull()
	}
	id := turn.NewID()
	t := &task{Conversation: r.tasks[0].Conversation.Branch("task", id), Created: r.env.DB.NextID()}
	t.Conversation.Task = name
	if isolated {
		t.Worktree = "task-" + name + "-" + id[:6]
		t.Conversation.Dir = r.dir(t)
	}
	err := r.env.DB.Write(func(tx *store.Tx) error {
		return errors.Join(r.prune(tx), r.owner.add(tx, t), r.owner.choose(tx, name))
	})
	if !isolated {
		return command.Reply{Text: "Started the task `" + name + "`. Your messages now go to it."}, err
	}
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) { return r.isolate(ctx, t) }}, err
}

// isolate makes a new task's worktree, or else undoes the task.
func (r *request) isolate(ctx context.Context, t *task) (command.Reply, error) {
	err := r.checkOut(ctx, r.owner, t.name())
	why, refused := errors.AsType[problem](err)
	if !refused {
		return command.Reply{Text: fmt.Sprintf("Started the task `%s` on the branch `%s`. Your messages now go to it.", t.name(), t.branch())}, err
	}
	err = r.env.DB.Write(func(tx *store.Tx) error {
		return errors.Join(r.owner.remove(tx, t), r.owner.choose(tx, r.call.Conversation.Task))
	})
	return command.Reply{Text: "The task was not started: " + string(why) + "."}, err
}

// prune forgets the oldest closed task once there are very many.
func (r *request) prune(tx *store.Tx) error {
	i := slices.IndexFunc(r.tasks, func(t task) bool { return t.Closed })
	if len(r.tasks) <= maxKept || i < 0 {
		return nil
	}
	return r.owner.remove(tx, &r.tasks[i])
}

func (r *request) use(t *task) (command.Reply, error) {
	if t.Closed && r.full() {
		return sayFull()
	}
	err := r.env.DB.Write(func(tx *store.Tx) error {
		return errors.Join(r.owner.update(tx, t.name(), func(t *task) { t.Closed = false }), r.owner.choose(tx, t.name()))
	})
	return command.Reply{Text: "Your messages now go to `" + t.name() + "`."}, err
}

func (r *request) cancel(t *task) (command.Reply, error) {
	active, _ := r.turns.State(t.Conversation)
	if active == nil || !active.ControlledBy(turn.Caller(r.call)) || !active.Cancel(agentpb.CancelReason_CANCEL_REASON_COMMAND) {
		return command.Say("`%s` is not running anything.", t.name())
	}
	return command.Reply{}, nil
}

func (r *request) close(t *task) (command.Reply, error) {
	if t.name() == defaultName {
		return command.Say("The default conversation cannot be closed. /clear starts it afresh.")
	}
	if r.busy(t.Conversation) {
		return command.Say("`%s` is still working. Stop it first with `/session cancel %[1]s`.", t.name())
	}
	err := r.env.DB.Write(func(tx *store.Tx) error {
		return r.owner.update(tx, t.name(), func(t *task) { t.Closed, t.selected = true, false })
	})
	text := fmt.Sprintf("Closed `%s`. `/session use %[1]s` reopens it.", t.name())
	if t.Worktree == "" {
		return command.Reply{Text: text}, err
	}
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) {
		err := r.checkIn(ctx, r.owner, t.name())
		if why, refused := errors.AsType[problem](err); refused {
			return command.Say("%s Nothing was deleted: %s.", text, why)
		}
		return command.Reply{Text: fmt.Sprintf("%s Its commits stay on the branch `%s`.", text, t.branch())}, err
	}}, err
}

func (r *request) busy(c conversation.Conversation) bool {
	active, waiting := r.turns.State(c)
	return active != nil || waiting > 0
}
