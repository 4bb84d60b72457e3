package ipc

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/agentpb"
)

func (s agentsServer) Return(ctx context.Context, in *agentpb.ChatResult) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.bridge.Return(ctx, in)
}

func (c agentsClient) Return(ctx context.Context, in *agentpb.ChatResult) error {
	_, err := c.rpc.Return(ctx, in)
	return err
}
