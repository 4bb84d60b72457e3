package task

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/gittext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// problem is why a worktree cannot be used.
type problem agentpb.GitProblem

func (p problem) Error() string { return agentpb.GitProblem(p).String() }

// in is a sentence for the chat.
func (p problem) in(l lang.Language) string { return gittext.Problem(l, agentpb.GitProblem(p)) }

func (c *Catalog) dir(t *task) string {
	return bridge.WorktreeDir(cmp.Or(t.Conversation.Workspace.Root, c.root), t.Worktree)
}

func (t *task) branch() string { return bridge.WorktreeBranch(t.Worktree) }

// Prepare makes sure that a task's turn runs in its worktree, or not at all.
func (c *Catalog) Prepare(ctx context.Context, t *turn.Turn, _ *turn.Draft) error {
	if t.Conversation.Dir == "" || c.inOrder(t.Conversation.Dir) {
		return nil
	}
	err := c.checkOut(ctx, c.ownerOf(&t.Message), t.Conversation.Task)
	if why, ok := errors.AsType[problem](err); ok {
		return turn.Refusal(c.env.T("The task `%s` cannot run. %s", t.Conversation.Task, why.in(c.env.Language)))
	}
	return cmp.Or(ctx.Err(), err)
}

func (c *Catalog) inOrder(dir string) bool {
	_, verified := c.verified.Load(dir)
	_, err := os.Stat(dir)
	return verified && err == nil
}

// checkOut creates a worktree that is yet to be made. One that should exist is
// verified once in each worker, and never made again over its loss.
func (c *Catalog) checkOut(ctx context.Context, o owner, name string) error {
	return c.change(ctx, o, name, func(t *task) error {
		action := agentpb.WorktreeAction_WORKTREE_ACTION_CREATE
		if t.CheckedOut {
			action = agentpb.WorktreeAction_WORKTREE_ACTION_VERIFY
		}
		if err := c.git(ctx, t, action); err != nil {
			return err
		}
		c.verified.Store(c.dir(t), true)
		return c.setCheckedOut(o, name, true)
	})
}

// checkIn removes a closed task's worktree, unless that would lose anything.
func (c *Catalog) checkIn(ctx context.Context, o owner, name string) error {
	return c.change(ctx, o, name, func(t *task) error {
		if !t.Closed || !t.CheckedOut {
			return nil
		}
		if err := c.git(ctx, t, agentpb.WorktreeAction_WORKTREE_ACTION_REMOVE); err != nil {
			return err
		}
		return c.setCheckedOut(o, name, false)
	})
}

// change runs apply on a task as it is stored once no other change is under way.
func (c *Catalog) change(ctx context.Context, o owner, name string, apply func(*task) error) error {
	release, err := c.changing.Acquire(ctx, o)
	if err != nil {
		return err
	}
	defer release()
	t, err := store.Query(c.env.DB, func(tx *store.Tx) (task, error) { return o.get(tx, name) })
	if err != nil || t.Worktree == "" {
		return cmp.Or(err, error(problem(agentpb.GitProblem_GIT_PROBLEM_WORKTREE_LOST)))
	}
	c.verified.Delete(c.dir(&t))
	return apply(&t)
}

func (c *Catalog) git(ctx context.Context, t *task, action agentpb.WorktreeAction) error {
	result, err := c.agents.Worktree(ctx, c.worktree(t, action))
	if err == nil && result.GetProblem() != agentpb.GitProblem_GIT_PROBLEM_NONE {
		return problem(result.GetProblem())
	}
	return err
}

func (c *Catalog) worktree(t *task, action agentpb.WorktreeAction) *agentpb.WorktreeRequest {
	return &agentpb.WorktreeRequest{Channel: c.env.Channel, Workspace: t.Conversation.Workspace.Name, Name: t.Worktree, Action: action}
}

func (c *Catalog) setCheckedOut(o owner, name string, checkedOut bool) error {
	return c.env.WriteRetrying(func(tx *store.Tx) error {
		return o.update(tx, name, func(t *task) { t.CheckedOut = checkedOut })
	})
}
