package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
	"github.com/chanfleet/chanfleet/workspace/git"
)

var errGone = errors.New("it no longer exists")

func (c *Catalog) tree(t *task) git.Tree {
	return git.Tree{Root: cmp.Or(t.Conversation.Workspace.Root, c.root), Name: t.Worktree}
}

// Prepare makes sure that a task's turn runs in its worktree, or not at all.
func (c *Catalog) Prepare(ctx context.Context, t *turn.Turn, _ *turn.Draft) error {
	if t.Conversation.Dir == "" || c.inOrder(t.Conversation.Dir) {
		return nil
	}
	// A checkout cannot be interrupted, but the wait for it can.
	done := make(chan error, 1)
	c.env.Routines.Go(func(ctx context.Context) { done <- c.checkOut(ctx, c.ownerOf(&t.Message), t.Conversation.Task) })
	select {
	case err := <-done:
		if err != nil && ctx.Err() == nil {
			return turn.Refusal(fmt.Sprintf("The task `%s` cannot run: %s.", t.Conversation.Task, c.explain(err)))
		}
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (c *Catalog) inOrder(dir string) bool {
	_, verified := c.verified.Load(dir)
	_, err := os.Stat(dir)
	return verified && err == nil
}

// checkOut creates a worktree that is yet to be made. One that should exist is
// verified once in each worker, and never made again over its loss.
func (c *Catalog) checkOut(ctx context.Context, o owner, name string) error {
	c.git.Lock()
	defer c.git.Unlock()
	t, err := store.Query(c.env.DB, func(tx *store.Tx) (task, error) { return o.get(tx, name) })
	if err != nil || t.Worktree == "" {
		return cmp.Or(err, errGone)
	}
	tree := c.tree(&t)
	if t.CheckedOut {

		err = tree.Verify(ctx)
	} else if err = tree.Create(context.WithoutCancel(ctx)); err == nil { // Half a checkout would look like work.
		err = c.setCheckedOut(o, name, true)
	}
	if c.verified.Delete(tree.Dir()); err == nil {
		c.verified.Store(tree.Dir(), true)
	}
	return err
}

// checkIn removes a closed task's worktree, unless that would lose anything.
func (c *Catalog) checkIn(ctx context.Context, o owner, name string) error {
	c.git.Lock()
	defer c.git.Unlock()
	t, err := store.Query(c.env.DB, func(tx *store.Tx) (task, error) { return o.get(tx, name) })
	if err != nil || !t.Closed || !t.CheckedOut {
		return err
	}
	tree := c.tree(&t)
	c.verified.Delete(tree.Dir())
	if err := tree.Remove(ctx); err != nil {
		return err
	}
	return c.setCheckedOut(o, name, false)
}

func (c *Catalog) setCheckedOut(o owner, name string, checkedOut bool) error {
	return c.env.WriteRetrying(func(tx *store.Tx) error {
		return o.update(tx, name, func(t *task) { t.CheckedOut = checkedOut })
	})
}

// explain keeps git's own messages, which name paths, for the log.
func (c *Catalog) explain(err error) string {
	for _, known := range []error{git.ErrNoRepository, git.ErrChanged, git.ErrDirty, errGone} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	c.env.Log.Error("a worktree failed", "error", err)
	return "git failed, and the operator's log has the cause"
}
