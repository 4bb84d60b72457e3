package ipc

import (
	"context"

	"google.golang.org/grpc"

	"github.com/chanfleet/chanfleet/proto/agentpb"
)

func (s agentsServer) Unprompted(in *agentpb.Turns, stream grpc.ServerStreamingServer[agentpb.Turn]) error {
	return s.bridge.Unprompted(stream.Context(), in.GetChannel(), stream.Send)
}

func (c agentsClient) Unprompted(ctx context.Context, channel string, begun func(*agentpb.Turn) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.rpc.Unprompted(ctx, &agentpb.Turns{Channel: channel})
	for err == nil {
		var turn *agentpb.Turn
		if turn, err = stream.Recv(); err == nil {
			err = begun(turn)
		}
	}
	return err
}
