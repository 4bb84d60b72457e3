package task

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Commands returns the feature's rows.
func (c *Catalog) Commands() []command.Spec {
	return []command.Spec{
		{Name: "sessions", Args: "[all]", Help: "List your tasks", Run: c.handle((*request).list)},
		{Name: "session", Args: "current|new|use|cancel|merge|close [NAME]", Help: "Work with named tasks", ChatWide: true, Run: c.handle((*request).dispatch)},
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

func (r *request) sayFull() (command.Reply, error) {
	return r.call.Say("You have %d open tasks, the most there can be. Close one with `/session close NAME`.", maxOpen)
}

func (r *request) dispatch() (command.Reply, error) {
	verb, name := command.Word(r.call.Args)
	if verb == "new" {
		return r.create(command.Word(name))
	}
	t := r.find(name)
	switch {
	case !slices.Contains([]string{"", "current", "use", "cancel", "merge", "resolve", "close"}, verb), name == "" && (verb == "use" || verb == "close"):
		return r.call.Say("Use `/session current`, `/session new NAME [--worktree]`, `/session use NAME`, `/session cancel [NAME]`, `/session merge NAME` or `/session close NAME`.")
	case t == nil:
		return r.call.Say("You have no task of that name. /sessions lists yours.")
	case verb == "use":
		return r.use(t)
	case verb == "cancel":
		return r.cancel(t)
	case verb == "merge":
		return r.merge(t)
	case verb == "resolve":
		return r.resolve(t)
	case verb == "close":
		return r.close(t)
	default:
		return command.Reply{Text: r.describe(t)}, nil
	}
}

func (r *request) list() (command.Reply, error) {
	var lines []string
	var reply command.Reply
	for _, t := range r.tasks {
		if !t.Closed || r.call.Args == "all" {
			lines = append(lines, "- "+r.describe(&t))
		}
		if !t.Closed && !t.selected {
			reply.Buttons = append(reply.Buttons, chat.Button{Label: t.name(), Command: "/session use " + t.name()})
		}
	}
	reply.Text = strings.Join(lines, "\n") + "\n\n" + r.call.T("Start another with `/session new NAME`.")
	return reply, nil
}

func (r *request) describe(t *task) string {
	line := r.call.T("`%s`: idle", t.name())
	if active, _ := r.turns.State(t.Conversation); active != nil {
		line = r.call.T("`%s`: working", t.name())
	} else if t.Closed {
		line = r.call.T("`%s`: closed", t.name())
	}
	if t.Worktree != "" {
		line = r.call.T("%s, on the branch `%s`", line, t.branch())
	}
	if t.selected {
		line = r.call.T("%s (selected)", line)
	}
	return line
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
		return r.call.Say("A task's name has 1 to %d letters, digits, `_` or `-`, as in `/session new fix-login --worktree`.", maxName)
	case r.find(name) != nil:
		return r.call.Say("You have a task of that name. `/session use %s` selects it.", r.find(name).name())
	case r.full():
		return r.sayFull()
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
		return command.Reply{Text: r.call.T("Started the task `%s`. Your messages now go to it.", name)}, err
	}
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) { return r.isolate(ctx, t) }}, err
}

// isolate makes a new task's worktree, or else undoes the task.
func (r *request) isolate(ctx context.Context, t *task) (command.Reply, error) {
	err := r.checkOut(ctx, r.owner, t.name())
	why, refused := errors.AsType[problem](err)
	if !refused {
		return command.Reply{Text: r.call.T("Started the task `%s` on the branch `%s`. Your messages now go to it.", t.name(), t.branch())}, err
	}
	err = r.env.DB.Write(func(tx *store.Tx) error {
		return errors.Join(r.owner.remove(tx, t), r.owner.choose(tx, r.call.Conversation.Task))
	})
	return command.Reply{Text: r.call.T("The task was not started. %s", why.in(r.call.Language))}, err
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
		return r.sayFull()
	}
	err := r.env.DB.Write(func(tx *store.Tx) error {
		return errors.Join(r.owner.update(tx, t.name(), func(t *task) { t.Closed = false }), r.owner.choose(tx, t.name()))
	})
	return command.Reply{Text: r.call.T("Your messages now go to `%s`.", t.name())}, err
}

func (r *request) cancel(t *task) (command.Reply, error) {
	active, _ := r.turns.State(t.Conversation)
	if active == nil || !active.ControlledBy(turn.Caller(r.call)) || !active.Cancel(agentpb.CancelReason_CANCEL_REASON_COMMAND) {
		return r.call.Say("`%s` is not running anything.", t.name())
	}
	return command.Reply{}, nil
}

func (r *request) close(t *task) (command.Reply, error) {
	if t.name() == defaultName {
		return r.call.Say("The default conversation cannot be closed. /clear starts it afresh.")
	}
	if r.busy(t.Conversation) {
		return r.call.Say("`%s` is still working. Stop it first with `/session cancel %[1]s`.", t.name())
	}
	err := r.env.DB.Write(func(tx *store.Tx) error {
		return r.owner.update(tx, t.name(), func(t *task) { t.Closed, t.selected = true, false })
	})
	text := r.call.T("Closed `%s`. `/session use %[1]s` reopens it.", t.name())
	if t.Worktree == "" {
		return command.Reply{Text: text}, err
	}
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) {
		err := r.checkIn(ctx, r.owner, t.name())
		if why, refused := errors.AsType[problem](err); refused {
			return r.call.Say("%s Nothing was deleted. %s", text, why.in(r.call.Language))
		}
		return command.Reply{Text: r.call.T("%s Its commits stay on the branch `%s`.", text, t.branch())}, err
	}}, err
}

func (r *request) busy(c conversation.Conversation) bool {
	active, waiting := r.turns.State(c)
	return active != nil || waiting > 0
}
