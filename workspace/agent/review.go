package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/git"
	"github.com/chanfleet/chanfleet/workspace/git/checkpoint"
)

const (
	maxListedFiles = 1000
	// gitTimeout ends a git that waits for ever, as it would for a pipe in a file's place.
	gitTimeout = 2 * time.Minute
)

// beginCheckpoint records the turn's folder. The function that it returns gives what has changed since.
func (t *turn) beginCheckpoint() (end func() *agentpb.Changes) {
	t.mu.Lock()
	readOnly := t.policy.ReadOnly
	t.mu.Unlock()
	var begun *checkpoint.Turn
	if !readOnly {
		begun = t.engine.checkpoints.Begin(t.ref.Dir)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.parser.checkpoint = begun
	return func() *agentpb.Changes {
		c, err := begun.End()
		if err != nil {
			return &agentpb.Changes{Problem: t.engine.gitProblem(err)}
		} else if c == nil {
			return nil
		}
		return t.engine.describe(t.ref.Dir, c, git.Diff{Changes: c.Files()})
	}
}

// mayChangeFiles takes ACP's kind of tool.
func mayChangeFiles(kind string) bool {
	return !slices.Contains([]string{"read", "search", "think", "fetch", "switch_mode"}, kind)
}

// gitProblem logs what a chat is not told.
func (e *engine) gitProblem(err error) agentpb.GitProblem {
	problem := git.ProblemOf(err)
	if problem == agentpb.GitProblem_GIT_PROBLEM_FAILED && !errors.Is(err, context.Canceled) {
		e.config.Log.Error("git failed", "error", err)
	}
	return problem
}

// describe is a diff of the folder dir as a chat may see it. The checkpoint may be nil.
func (e *engine) describe(dir string, c *checkpoint.Checkpoint, diff git.Diff) *agentpb.Changes {
	changes := &agentpb.Changes{TotalFiles: int32(len(diff.Changes)), Truncated: diff.Truncated || len(diff.Changes) > maxListedFiles}
	if c != nil {
		changes.Id, changes.Overlapped, changes.Committed = c.ID, c.Overlapped, c.Committed
	}
	for i, change := range diff.Changes {
		changes.Added += int32(change.Added)
		changes.Removed += int32(change.Removed)
		if i < maxListedFiles {
			changes.Files = append(changes.Files, e.describeFile(dir, change))
		}
	}
	return changes
}

func (e *engine) describeFile(dir string, change git.Change) *agentpb.FileChange {
	file := &agentpb.FileChange{Path: e.showable(change.Path), Added: int32(change.Added), Removed: int32(change.Removed), Binary: change.Binary}
	switch absent := (git.Entry{}); {
	case change.NotSaved:
		file.Status = agentpb.FileStatus_FILE_STATUS_NOT_SAVED
	case change.Before == change.After:
	case change.Before == absent:
		file.Status = agentpb.FileStatus_FILE_STATUS_ADDED
	case change.After == absent:
		file.Status = agentpb.FileStatus_FILE_STATUS_DELETED
	}
	file.Protected = change.HoldsKey || confine.Protected(e.config.Home, dir, change.Path)
	if !file.Protected {
		file.Patch = e.showable(change.Patch)
	}
	return file
}

func (e *engine) showable(text string) string {
	return e.config.Secrets.String(strings.ToValidUTF8(text, "\uFFFD"))
}

func (e *engine) showablePaths(paths []string) []string {
	for i, path := range paths {
		paths[i] = e.showable(path)
	}
	return paths
}

// changeFiles runs change while no turn runs in the folders. It counts as the agent's
// work, so that settings which it writes are vetted as the agent's own edits are.
func (e *engine) changeFiles(root string, change func() error, dirs ...string) error {
	return e.checkpoints.Exclusively(func() error {
		defer e.work(root)()
		return change()
	}, dirs...)
}

// folder returns the workspace and the folder that a worker names, if its channel may use them.
func (b *workerBridge) folder(channel, workspace, inner string) (root, dir string, err error) {
	c, err := b.channel(channel)
	if err != nil {
		return "", "", err
	}
	target, listed := c.targets[workspace]
	dir, inside := folderIn(target.Root, inner)
	if !listed || !inside {
		return "", "", git.ErrNoFolder
	}
	return target.Root, dir, nil
}

func (b *workerBridge) Diff(ctx context.Context, in *agentpb.CheckpointRequest) (*agentpb.Changes, error) {
	limited, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	var c *checkpoint.Checkpoint
	var diff git.Diff
	_, dir, err := b.folder(in.GetSession().GetChannel(), in.GetSession().GetWorkspace(), in.GetSession().GetDir())
	if err == nil && in.GetCheckpoint() == "" {
		diff, err = git.Uncommitted(limited, dir, b.engine.checkpoints.Scratch())
	} else if err == nil {
		c, diff, err = b.engine.checkpoints.Diff(limited, dir, in.GetCheckpoint())
	}
	if err != nil {
		return &agentpb.Changes{Problem: b.engine.gitProblem(err)}, ctx.Err()
	}
	return b.engine.describe(dir, c, diff), nil
}

func (b *workerBridge) Restore(ctx context.Context, in *agentpb.CheckpointRequest) (*agentpb.Restored, error) {
	e := b.engine
	var r checkpoint.Restored
	root, dir, err := b.folder(in.GetSession().GetChannel(), in.GetSession().GetWorkspace(), in.GetSession().GetDir())
	if err == nil && in.GetCheckpoint() == "" {
		err = e.checkpoints.Check(ctx, dir)
	} else if err == nil {
		err = e.changeFiles(root, func() (err error) {
			r, err = e.checkpoints.Restore(ctx, dir, in.GetCheckpoint(), in.GetRedo())
			return err
		}, dir)
	}
	if r.Checkpoint == nil {
		return &agentpb.Restored{Problem: e.gitProblem(err)}, ctx.Err()
	}
	return &agentpb.Restored{
		Restored: e.showablePaths(r.Done), Edited: e.showablePaths(r.Edited), Failed: e.showablePaths(r.Failed),
		Overlapped: r.Overlapped, Committed: r.Committed,
	}, nil
}

func (b *workerBridge) tree(in *agentpb.WorktreeRequest) (git.Tree, error) {
	root, _, err := b.folder(in.GetChannel(), in.GetWorkspace(), "")
	return git.Tree{Root: root, Name: in.GetName(), Scratch: b.engine.checkpoints.Scratch()}, err
}

func (b *workerBridge) Worktree(ctx context.Context, in *agentpb.WorktreeRequest) (*agentpb.WorktreeResult, error) {
	tree, err := b.tree(in)
	switch {
	case err != nil:
	case in.GetAction() == agentpb.WorktreeAction_WORKTREE_ACTION_CREATE:
		err = tree.Create(ctx)
	case in.GetAction() == agentpb.WorktreeAction_WORKTREE_ACTION_REMOVE:
		err = tree.Remove(ctx)
	default:
		err = tree.Verify(ctx)
	}
	return &agentpb.WorktreeResult{Problem: b.engine.gitProblem(err)}, ctx.Err()
}

func (b *workerBridge) Merge(ctx context.Context, in *agentpb.WorktreeRequest) (*agentpb.Merged, error) {
	limited, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	e := b.engine
	var m git.Merged
	tree, err := b.tree(in)
	if err == nil {
		err = e.changeFiles(tree.Root, func() (err error) {
			m, err = tree.Merge(limited)
			return err
		}, tree.Root, tree.Dir())
	}
	merged := &agentpb.Merged{Problem: e.gitProblem(err), Paths: e.showablePaths(m.Paths), Branch: e.showable(m.Branch), Committed: m.Committed}
	if len(m.Changes) > 0 {
		merged.Changes = e.describe(tree.Root, nil, git.Diff{Changes: m.Changes})
	}
	return merged, ctx.Err()
}

func (b *workerBridge) History(ctx context.Context, in *agentpb.Session) (*agentpb.PastSessions, error) {
	c, err := b.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	s, err := b.setup(c, in)
	if err != nil {
		return &agentpb.PastSessions{Failure: failureIn(c.Language, err)}, nil
	}
	sessions, err := b.engine.pool.List(ctx, s.ref.Target, s.ref.Dir)
	past := &agentpb.PastSessions{Failure: failureIn(c.Language, err)}
	for _, session := range sessions {
		past.Sessions = append(past.Sessions, &agentpb.PastSession{
			Id: session.ID, Title: b.engine.showable(session.Title), Updated: max(0, session.Updated.UnixMilli()),
		})
	}
	return past, ctx.Err()
}
