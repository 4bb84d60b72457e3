package bridge

import (
	"context"

	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// Review mirrors the Review service, whose definition documents each call.
type Review interface {
	Diff(ctx context.Context, request *agentpb.CheckpointRequest) (*agentpb.Changes, error)
	Restore(ctx context.Context, request *agentpb.CheckpointRequest) (*agentpb.Restored, error)
	Merge(ctx context.Context, request *agentpb.WorktreeRequest) (*agentpb.Merged, error)
	History(ctx context.Context, session *agentpb.Session) (*agentpb.PastSessions, error)
}
