package ipc

import (
	"context"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

type reviewServer struct {
	agentpb.UnsafeReviewServer // Both sides are of one version, so no call can be missing.
	bridge.Review
}

type reviewClient struct{ review agentpb.ReviewClient }

func (c reviewClient) Diff(ctx context.Context, in *agentpb.CheckpointRequest) (*agentpb.Changes, error) {
	return c.review.Diff(ctx, in)
}

func (c reviewClient) Restore(ctx context.Context, in *agentpb.CheckpointRequest) (*agentpb.Restored, error) {
	return c.review.Restore(ctx, in)
}

func (c reviewClient) Merge(ctx context.Context, in *agentpb.WorktreeRequest) (*agentpb.Merged, error) {
	return c.review.Merge(ctx, in)
}

func (c reviewClient) History(ctx context.Context, in *agentpb.Session) (*agentpb.PastSessions, error) {
	return c.review.History(ctx, in)
}
