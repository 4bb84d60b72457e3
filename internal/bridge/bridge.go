// Package bridge has what both ends of the Agents service share beside its messages.
package bridge

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Follow makes a streaming call, and passes each message to each until the stream ends or that fails.
func Follow[In, Out any](
	ctx context.Context, call func(context.Context, In, ...grpc.CallOption) (grpc.ServerStreamingClient[Out], error), in In, each func(*Out) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := call(ctx, in)
	for err == nil {
		var out *Out
		if out, err = stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = each(out)
		}
	}
	return err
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

// The choices of an interaction, besides Allow and Deny.
const (
	// AllowEdits allows an edit, and the turn's later ones inside the workspace.
	AllowEdits = "allow-edits"
	// Answer comes with a question's answer, and Skip goes on to the next question.
	Answer = "answer"
	Skip   = "skip"
)

// The grants that an outcome can name. Any other is a pattern.
const (
	GrantCommand = "command"
	GrantEdits   = "edits"
)
