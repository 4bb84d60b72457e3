// Package git is the daemon's use of git: diffs, a task's worktree, and its merge.
//
// The daemon runs outside the agent's sandbox, and the agent can write the repository's
// settings, so no program that they name may run. Commands that only read or move refs run
// with hooks off. Commands that touch files run in a view, which does not read those settings.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// Problem is a failure that a chat may be told. Git's own messages name paths.
type Problem agentpb.GitProblem

func (p Problem) Error() string { return agentpb.GitProblem(p).String() }

// The problems, which the enum describes.
const (
	ErrNotInstalled = Problem(agentpb.GitProblem_GIT_PROBLEM_NOT_INSTALLED)
	ErrNoRepository = Problem(agentpb.GitProblem_GIT_PROBLEM_NO_REPOSITORY)
	ErrNoFolder     = Problem(agentpb.GitProblem_GIT_PROBLEM_NO_FOLDER)
	ErrTooLarge     = Problem(agentpb.GitProblem_GIT_PROBLEM_TOO_LARGE)
	ErrExpired      = Problem(agentpb.GitProblem_GIT_PROBLEM_EXPIRED)
	ErrBusy         = Problem(agentpb.GitProblem_GIT_PROBLEM_BUSY)
	ErrNotRoot      = Problem(agentpb.GitProblem_GIT_PROBLEM_NOT_ROOT)
	ErrLost         = Problem(agentpb.GitProblem_GIT_PROBLEM_WORKTREE_LOST)
	ErrDirty        = Problem(agentpb.GitProblem_GIT_PROBLEM_WORKTREE_DIRTY)
	ErrUnsettled    = Problem(agentpb.GitProblem_GIT_PROBLEM_UNSETTLED)
	ErrConflict     = Problem(agentpb.GitProblem_GIT_PROBLEM_CONFLICT)
	ErrInTheWay     = Problem(agentpb.GitProblem_GIT_PROBLEM_IN_THE_WAY)
	ErrNeedsProgram = Problem(agentpb.GitProblem_GIT_PROBLEM_NEEDS_PROGRAM)
)

// ProblemOf is an error as a chat may see it.
func ProblemOf(err error) agentpb.GitProblem {
	if problem, known := errors.AsType[Problem](err); known || err == nil {
		return agentpb.GitProblem(problem)
	}
	return agentpb.GitProblem_GIT_PROBLEM_FAILED
}

// Runner runs git in a folder, without the daemon's environment, which may hold secrets.
type Runner struct {
	dir string
	// prefix is the folder's path in trees and in the index.
	prefix   string
	env      []string
	settings []string
}

// Private returns a runner that works in dir, below the work tree top, and reads no
// settings but those in gitDir, which the agent must not be able to write.
func Private(gitDir, top, dir string) Runner {
	return Runner{dir: dir, prefix: Prefix(top, dir), env: []string{
		"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + top, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
	}}.With("user.name=Chanfleet", "user.email=chanfleet@localhost")
}

// Prefix is the path from a work tree's top to a folder in it: empty, or with a final slash.
func Prefix(top, dir string) string { return strings.TrimPrefix(strings.TrimPrefix(dir+"/", top), "/") }

// Trees returns a runner that reads the objects in gitDir, and of each tree what is below prefix.
func Trees(gitDir, prefix string) Runner {
	r := Private(gitDir, gitDir, gitDir)
	r.prefix = prefix
	return r
}

// With returns a runner with more settings, each as KEY=VALUE. The last one counts.
func (r Runner) With(settings ...string) Runner {
	r.settings = slices.Concat(r.settings, settings)
	return r
}

func (r Runner) withEnv(variables ...string) Runner {
	r.env = slices.Concat(r.env, variables)
	return r
}

// Command prepares a call whose streams the caller needs.
func (r Runner) Command(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}
	for _, setting := range r.settings {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir, cmd.WaitDelay = r.dir, time.Second
	// With no protocol allowed, a partial clone cannot run a remote's command to fetch what it lacks.
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "XDG_CONFIG_HOME=" + os.Getenv("XDG_CONFIG_HOME"),
		"LC_ALL=C", "GIT_ALLOW_PROTOCOL=",
	}, r.env...)
	return cmd
}

// Run returns git's output, without its last line break.
func (r Runner) Run(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, nil, args...)
}

// Feed is Run with records on standard input, each ended by a NUL.
func (r Runner) Feed(ctx context.Context, records []string, args ...string) (string, error) {
	var out strings.Builder
	err := r.stream(ctx, records, &out, args)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (r Runner) stream(ctx context.Context, records []string, out io.Writer, args []string) error {
	cmd := r.Command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = out, &stderr
	if len(records) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(records, "\x00") + "\x00")
	}
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return ErrNotInstalled
	default:
		return fmt.Errorf("git %s: %w: %.500s", args[0], errors.Join(err, ctx.Err()), bytes.TrimSpace(stderr.Bytes()))
	}
}

// saidNo reports whether git ended with status 1, which for many commands is an answer.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// Records splits the output of a command that was given -z.
func Records(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}
