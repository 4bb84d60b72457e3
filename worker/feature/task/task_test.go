package task_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/feature/task"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// daemon notes what is asked of git, and answers as the test says.
type daemon struct {
	agentpb.AgentsClient
	asked   []string
	problem agentpb.GitProblem
	merged  *agentpb.Merged
}

func (d *daemon) Worktree(_ context.Context, r *agentpb.WorktreeRequest, _ ...grpc.CallOption) (*agentpb.WorktreeResult, error) {
	d.asked = append(d.asked, strings.ToLower(strings.TrimPrefix(r.GetAction().String(), "WORKTREE_ACTION_")))
	return &agentpb.WorktreeResult{Problem: d.problem}, nil
}

func (d *daemon) Merge(context.Context, *agentpb.WorktreeRequest, ...grpc.CallOption) (*agentpb.Merged, error) {
	d.asked = append(d.asked, "merge")
	return d.merged, nil
}

// person is a sender in a group, whose channel has a catalog.
type person struct {
	*testing.T
	env     env.Env
	daemon  *daemon
	catalog *task.Catalog
	message chat.Envelope
}

func newPerson(t *testing.T) person {
	s, d := flowtest.Env(t), &daemon{}
	ordinary := func(_ *store.Tx, m *chat.Envelope) (conversation.Conversation, error) {
		return conversation.ByScope(config.ScopeUser, m), nil
	}
	return person{
		T: t, env: s, daemon: d, catalog: task.New(s, turn.New(s, d, "boot", nil, &turn.Hooks{}), d, t.TempDir(), ordinary),
		message: chat.Envelope{Sender: chat.Sender{ID: "1", Name: "First"}, Reply: chat.Target{Chat: "group", Group: true}},
	}
}

func read[T any](p person, query func(*store.Tx, *chat.Envelope) (T, error)) T {
	p.Helper()
	result, err := store.Query(p.env.DB, func(tx *store.Tx) (T, error) { return query(tx, &p.message) })
	if err != nil {
		p.Fatal(err)
	}
	return result
}

// route is where the next message goes.
func (p person) route() conversation.Conversation { return read(p, p.catalog.Route) }

// ask runs a command, whose reply must contain want.
func (p person) ask(text, want string) command.Reply {
	p.Helper()
	spec, args, _ := command.Table(p.catalog.Commands()).Find(text)
	reply, err := spec.Call(p.Context(), command.Call{Message: p.message, Args: args, Conversation: p.route()})
	if err == nil && reply.Then != nil {
		reply, err = reply.Then(p.Context())
	}
	if err != nil || !strings.Contains(reply.Text, want) {
		p.Fatalf("%s: got %q, %v; want %q", text, reply.Text, err, want)
	}
	return reply
}

// asked checks the calls to the daemon since the last check.
func (p person) asked(want ...string) {
	p.Helper()
	if !slices.Equal(p.daemon.asked, want) {
		p.Errorf("the daemon was asked to %q, want %q", p.daemon.asked, want)
	}
	p.daemon.asked = nil
}

func (p person) prepare() error {
	return p.catalog.Prepare(p.Context(), &turn.Turn{Request: &turn.Request{Conversation: p.route(), Message: p.message}}, nil)
}

func TestMessagesGoToTheSelectedTask(t *testing.T) {
	p := newPerson(t)
	ordinary := p.route()
	p.ask("/session new Fix", "Started")
	fix := p.route()
	if fix.Key == ordinary.Key || fix.Label != "[First · Fix]" {
		t.Errorf("the task's conversation is %+v", fix)
	}
	confidential := p
	if confidential.message.Confidential = true; confidential.route().Task != "" {
		t.Error("a confidential thread reaches the task")
	}
	p.ask("/session use default", "default")
	if p.route() != ordinary {
		t.Error("default is not the ordinary conversation")
	}
	if buttons := p.ask("/sessions", "`default`: idle (selected)").Buttons; len(buttons) != 1 {
		t.Fatalf("buttons: %v", buttons)
	} else if p.ask(buttons[0].Command, "`Fix`"); p.route() != fix {
		t.Error("its button does not select the task")
	}
	p.ask("/session close fIX", "Closed")
	closed := read(p, func(tx *store.Tx, m *chat.Envelope) (bool, error) { return p.catalog.Closed(tx, m, fix) })
	if p.route() != ordinary || !closed || len(read(p, p.catalog.Open)) > 0 {
		t.Error("a closed task is still in use")
	}
}

func TestEachSenderInEachChatHasTheirOwn(t *testing.T) {
	p := newPerson(t)
	p.ask("/session new a", "Started")
	other, elsewhere := p, p
	other.message.Sender.ID, elsewhere.message.Reply.Chat = "2", "another"
	for _, stranger := range []person{other, elsewhere} {
		for _, verb := range []string{"use", "close", "merge", "resolve", "cancel"} {
			stranger.ask("/session "+verb+" a", "no task of that name")
		}
		if stranger.ask("/session new a", "Started"); stranger.route().Key == p.route().Key {
			t.Error("two tasks of one name share a conversation")
		}
	}
}

func TestTheOldestClosedTaskIsForgotten(t *testing.T) {
	p := newPerson(t)
	p.ask("/session new open", "Started")
	for i := range 100 {
		p.ask(fmt.Sprint("/session new t", i), "Started")
		p.ask(fmt.Sprint("/session close t", i), "Closed")
	}
	p.ask("/session use t0", "no task of that name")
	p.ask("/session use t1", "now go to")
	p.ask("/session use open", "now go to")
}

func TestATaskWithoutItsWorktreeIsNotStarted(t *testing.T) {
	p := newPerson(t)
	p.ask("/session new first", "Started")
	p.daemon.problem = agentpb.GitProblem_GIT_PROBLEM_NOT_ROOT
	p.ask("/session new second --worktree", "not the root of a git repository")
	if open := read(p, p.catalog.Open); len(open) != 1 || p.route().Task != "first" {
		t.Errorf("open: %v, selected: %q", open, p.route().Task)
	}
}

func TestALostWorktreeIsNeverMadeAgain(t *testing.T) {
	p := newPerson(t)
	p.ask("/session new a --worktree", "on the branch `chanfleet/task-a-")
	p.daemon.problem = agentpb.GitProblem_GIT_PROBLEM_WORKTREE_DIRTY
	p.ask("/session close a", "Nothing was deleted")
	p.ask("/session use a", "now go to")
	p.daemon.problem = agentpb.GitProblem_GIT_PROBLEM_WORKTREE_LOST
	if _, refused := errors.AsType[turn.Refusal](p.prepare()); !refused {
		t.Error("a turn may run without the worktree")
	}
	p.asked("create", "remove", "verify")

	p.daemon.problem = agentpb.GitProblem_GIT_PROBLEM_NONE
	p.ask("/session close a", "stay on the branch")
	p.ask("/session use a", "now go to")
	if err := p.prepare(); err != nil {
		t.Error(err)
	}
	p.asked("remove", "create")
}

func TestMerge(t *testing.T) {
	p := newPerson(t)
	p.ask("/session merge default", "no branch of its own")
	p.ask("/session new a --worktree", "Started")
	p.daemon.merged = &agentpb.Merged{Problem: agentpb.GitProblem_GIT_PROBLEM_CONFLICT, Paths: []string{"go.mod"}}
	resolve := p.ask("/session merge", "conflict.\n\n`go.mod`").Buttons[0].Command
	p.ask("/session close a", "Closed")
	p.ask(resolve, "is closed")
	p.asked("create", "verify", "merge", "remove")

	p.daemon.merged = &agentpb.Merged{Branch: "main", Committed: true, Changes: &agentpb.Changes{TotalFiles: 3, Added: 12, Removed: 4}}
	p.ask("/session merge a", "Merged `a` into `main`: 3 files, +12 −4. Its uncommitted work")
	p.asked("create", "merge", "remove")
}
