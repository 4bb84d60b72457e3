// Package gittext words what the daemon reports of git.
package gittext

import (
	"fmt"
	"strings"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/render"
)

// Problem is a sentence with the cause, and the remedy if there is one.
func Problem(l lang.Language, problem agentpb.GitProblem) string {
	switch problem {
	case agentpb.GitProblem_GIT_PROBLEM_NOT_INSTALLED:
		return l.T("Git is not installed, or not on the daemon's PATH.")
	case agentpb.GitProblem_GIT_PROBLEM_NO_REPOSITORY:
		return l.T("This workspace is not in a git repository, so its changes are not recorded. `git init` there turns that on.")
	case agentpb.GitProblem_GIT_PROBLEM_NO_FOLDER:
		return l.T("The folder is gone, or this channel may no longer use it.")
	case agentpb.GitProblem_GIT_PROBLEM_TOO_LARGE:
		return l.T("The folder holds too much for a checkpoint. List its large parts in `.gitignore`.")
	case agentpb.GitProblem_GIT_PROBLEM_EXPIRED:
		return l.T("That turn's checkpoint has expired.")
	case agentpb.GitProblem_GIT_PROBLEM_BUSY:
		return l.T("A turn is running in that folder. Wait for it, or stop it with /cancel.")
	case agentpb.GitProblem_GIT_PROBLEM_NOT_ROOT:
		return l.T("The workspace is not the root of a git repository with a commit.")
	case agentpb.GitProblem_GIT_PROBLEM_WORKTREE_LOST:
		return l.T("Its worktree is missing or no longer belongs to the repository.")
	case agentpb.GitProblem_GIT_PROBLEM_WORKTREE_DIRTY:
		return l.T("Its worktree has work that is not committed to its branch.")
	case agentpb.GitProblem_GIT_PROBLEM_UNSETTLED:
		return l.T("The workspace or the task is on no branch, or in the middle of a merge or rebase. Ask the agent to finish that first.")
	case agentpb.GitProblem_GIT_PROBLEM_CONFLICT:
		return l.T("The two branches conflict.")
	case agentpb.GitProblem_GIT_PROBLEM_IN_THE_WAY:
		return l.T("It would overwrite files of the workspace that are not committed. Commit or move them first.")
	case agentpb.GitProblem_GIT_PROBLEM_NEEDS_PROGRAM:
		return l.T("It takes a filter or hook of the repository, such as Git LFS, and I run none. Ask the agent to do it.")
	default:
		return l.T("Git failed. The operator's log has the cause.")
	}
}

// Summary is a line such as "3 files, +12 −4".
func Summary(l lang.Language, changes *agentpb.Changes) string {
	lines := Lines(changes.GetAdded(), changes.GetRemoved())
	if changes.GetTotalFiles() == 1 {
		return l.T("1 file, %s", lines)
	}
	return l.T("%d files, %s", changes.GetTotalFiles(), lines)
}

// Lines shows how many were added and removed.
func Lines(added, removed int32) string { return fmt.Sprintf("+%d −%d", added, removed) }

// Paths names the first few of them, in Markdown.
func Paths(l lang.Language, paths []string) string {
	const maxNamed = 15
	var named []string
	for _, path := range paths[:min(len(paths), maxNamed)] {
		named = append(named, render.Span(path))
	}
	if len(paths) > maxNamed {
		return l.T("%s and %d more", strings.Join(named, ", "), len(paths)-maxNamed)
	}
	return strings.Join(named, ", ")
}
