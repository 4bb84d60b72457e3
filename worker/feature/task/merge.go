package task

import (
	"context"
	"errors"
	"fmt"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/gittext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
)

// resolvePrompt keeps the agent in its worktree. Once that has the workspace's branch, the merge cannot conflict.
const resolvePrompt = "This worktree's branch conflicts with the branch that the main worktree has checked out; `git worktree list` shows it first. " +
	"Commit your work here, merge that branch into this one, resolve the conflicts so that both sides' intent is kept, and commit the merge. " +
	"Change nothing outside this worktree. Then say what you decided, and that `/session merge %s` will now work."

func (r *request) sayNoWorktree(t *task) (command.Reply, error) {
	return r.call.Say("`%s` has no branch of its own to merge. `/session new NAME --worktree` starts a task that has.", t.name())
}

func (r *request) merge(t *task) (command.Reply, error) {
	if t.Worktree == "" {
		return r.sayNoWorktree(t)
	}
	if r.busy(t.Conversation) {
		return r.call.Say("`%s` is still working. Stop it first with `/session cancel %[1]s`.", t.name())
	}
	return command.Reply{Then: func(ctx context.Context) (command.Reply, error) {
		merged, err := r.mergeWorktree(ctx, t)
		if why, refused := errors.AsType[problem](err); refused {
			merged, err = &agentpb.Merged{Problem: agentpb.GitProblem(why)}, nil
		}
		return r.reportMerge(t, merged), err
	}}, nil
}

// mergeWorktree checks a closed task out for as long as that takes.
func (r *request) mergeWorktree(ctx context.Context, t *task) (*agentpb.Merged, error) {
	if err := r.checkOut(ctx, r.owner, t.name()); err != nil {
		return nil, err
	}
	merged, err := r.agents.Merge(ctx, r.worktree(t, agentpb.WorktreeAction_WORKTREE_ACTION_VERIFY))
	if t.Closed {
		_ = r.checkIn(ctx, r.owner, t.name()) // If it stays, nothing is lost.
	}
	return merged, err
}

func (r *request) reportMerge(t *task, merged *agentpb.Merged) (reply command.Reply) {
	call, branch := r.call, render.Span(merged.GetBranch())
	switch why := merged.GetProblem(); {
	case why != agentpb.GitProblem_GIT_PROBLEM_NONE:
		reply.Text = call.T("`%s` was not merged, and nothing was changed. %s", t.name(), problem(why).in(call.Language))
		if paths := merged.GetPaths(); len(paths) > 0 {
			reply.Text += "\n\n" + gittext.Paths(call.Language, paths)
		}
		if why == agentpb.GitProblem_GIT_PROBLEM_WORKTREE_DIRTY {
			reply.Text += "\n\n" + call.T("Each of these is a repository of its own. Ask the agent to commit in it and add it as a submodule, or to move it out.")
		}
		if why == agentpb.GitProblem_GIT_PROBLEM_CONFLICT {
			reply.Text += "\n\n" + call.T("`/session resolve %s` has the agent resolve that on the task's branch.", t.name())
			reply.Buttons = []chat.Button{{Label: call.T("Resolve"), Command: "/session resolve " + t.name()}}
		}
	case merged.GetChanges() == nil:
		reply.Text = call.T("%s already has all of `%s`.", branch, t.name())
	default:
		reply.Text = call.T("Merged `%s` into %s: %s.", t.name(), branch, gittext.Summary(call.Language, merged.GetChanges()))
		if merged.GetCommitted() {
			reply.Text += " " + call.T("Its uncommitted work was committed for that.")
		}
		if !t.Closed {
			reply.Buttons = []chat.Button{{Label: call.T("Close the task"), Command: "/session close " + t.name()}}
		}
	}
	return reply
}

// resolve runs a turn in the task, as if its owner had asked for it.
func (r *request) resolve(t *task) (command.Reply, error) {
	switch {
	case t.Worktree == "":
		return r.sayNoWorktree(t)
	case t.Closed:
		return r.call.Say("`%s` is closed. `/session use %[1]s` reopens it.", t.name())
	case r.busy(t.Conversation):
		return r.call.Say("`%s` is still working. Stop it first with `/session cancel %[1]s`.", t.name())
	}
	from := &r.call.Message
	request := turn.Request{
		Conversation: t.labelled(from), Mode: config.Followup, Operator: r.call.Operator,
		Message: chat.Envelope{ID: from.ID, Sender: from.Sender, Reply: from.Reply, Text: fmt.Sprintf(resolvePrompt, t.name())},
	}
	return command.Reply{}, r.turns.SubmitOnce(r.call.Key, request)
}
