// Package bridge is the one way from the chat flow to the agents. The agent
// runtime implements it; under serve, a worker reaches that runtime over gRPC.
package bridge

import (
	"context"
	"errors"
	"path/filepath"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// Bridge mirrors the Agents service, whose definition documents each call. What
// goes wrong with an agent is a Failure in the reply; an error means that the
// call itself failed.
type Bridge interface {
	Review
	Open(ctx context.Context, session *agentpb.Session) (*agentpb.Opened, error)
	Close(ctx context.Context, session *agentpb.Session) error
	Options(ctx context.Context, session *agentpb.Session) (*agentpb.SessionOptions, error)
	// Run calls progress from one goroutine, and returns nil after the call that
	// had the result.
	Run(ctx context.Context, turn *agentpb.Turn, progress func(*agentpb.Progress) error) error
	Cancel(ctx context.Context, request *agentpb.CancelRequest) error
	Steer(ctx context.Context, request *agentpb.SteerRequest) (accepted bool, err error)
	// Unprompted calls begun from one goroutine, until that fails or ctx ends.
	Unprompted(ctx context.Context, channel string, begun func(*agentpb.Turn) error) error
	Pending(ctx context.Context, turns *agentpb.Turns) (*agentpb.Interactions, error)
	Worktree(ctx context.Context, request *agentpb.WorktreeRequest) (*agentpb.WorktreeResult, error)
	Answer(ctx context.Context, request *agentpb.AnswerRequest) (accepted bool, err error)
	Return(ctx context.Context, result *agentpb.ChatResult) error
	Release(ctx context.Context, turns *agentpb.Turns) error
	Keep(ctx context.Context, turns *agentpb.Turns) error
}

// Transient reports whether a call failed on its way, so that repeating it may help.
func Transient(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.Canceled || code == codes.DeadlineExceeded || errors.Is(err, context.DeadlineExceeded)
}

// The choices of a permission.
const (
	Allow = "allow"
	Deny  = "deny"
)

// WorktreeDir is the folder of the worktree with that name, in the workspace at root.
func WorktreeDir(root, name string) string {
	return filepath.Join(root, ".chanfleet", "worktrees", filepath.Base(name))
}

// WorktreeBranch is its branch.
func WorktreeBranch(name string) string { return "chanfleet/" + name }
