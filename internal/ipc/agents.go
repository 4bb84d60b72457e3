package ipc

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// RegisterBridge serves b as the Agents service.
func RegisterBridge(s grpc.ServiceRegistrar, b bridge.Bridge) {
	agentpb.RegisterAgentsServer(s, agentsServer{bridge: b})
	agentpb.RegisterReviewServer(s, reviewServer{Review: b})
}

type agentsServer struct {
	agentpb.UnimplementedAgentsServer
	bridge bridge.Bridge
}

func (s agentsServer) Close(ctx context.Context, in *agentpb.Session) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.bridge.Close(ctx, in)
}

func (s agentsServer) Run(in *agentpb.Turn, stream grpc.ServerStreamingServer[agentpb.Progress]) error {
	return s.bridge.Run(stream.Context(), in, stream.Send)
}

func (s agentsServer) Cancel(ctx context.Context, in *agentpb.CancelRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.bridge.Cancel(ctx, in)
}

func (s agentsServer) Answer(ctx context.Context, in *agentpb.AnswerRequest) (*agentpb.Answered, error) {
	accepted, err := s.bridge.Answer(ctx, in)
	return &agentpb.Answered{Accepted: accepted}, err
}

func (s agentsServer) Steer(ctx context.Context, in *agentpb.SteerRequest) (*agentpb.Answered, error) {
	accepted, err := s.bridge.Steer(ctx, in)
	return &agentpb.Answered{Accepted: accepted}, err
}

func (s agentsServer) Release(ctx context.Context, in *agentpb.Turns) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.bridge.Release(ctx, in)
}

func (s agentsServer) Keep(ctx context.Context, in *agentpb.Turns) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.bridge.Keep(ctx, in)
}

// NewBridge reaches the Agents service over conn.
func NewBridge(conn grpc.ClientConnInterface) bridge.Bridge {
	return agentsClient{agentpb.NewAgentsClient(conn), reviewClient{agentpb.NewReviewClient(conn)}}
}

type agentsClient struct {
	rpc agentpb.AgentsClient
	reviewClient
}

func (c agentsClient) Open(ctx context.Context, in *agentpb.Session) (*agentpb.Opened, error) {
	return c.rpc.Open(ctx, in)
}

func (c agentsClient) Close(ctx context.Context, in *agentpb.Session) error {
	_, err := c.rpc.Close(ctx, in)
	return err
}

func (c agentsClient) Options(ctx context.Context, in *agentpb.Session) (*agentpb.SessionOptions, error) {
	return c.rpc.Options(ctx, in)
}

func (c agentsClient) Run(ctx context.Context, in *agentpb.Turn, progress func(*agentpb.Progress) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.rpc.Run(ctx, in)
	if err != nil {
		return err
	}
	for {
		step, err := stream.Recv()
		if err != nil {
			return err
		}
		if err := progress(step); err != nil {
			return err
		}
		if step.GetResult() != nil {
			_, _ = stream.Recv() // Reading the trailer spares a reset of the stream.
			return nil
		}
	}
}

func (c agentsClient) Cancel(ctx context.Context, in *agentpb.CancelRequest) error {
	_, err := c.rpc.Cancel(ctx, in)
	return err
}

func (c agentsClient) Answer(ctx context.Context, in *agentpb.AnswerRequest) (bool, error) {
	answered, err := c.rpc.Answer(ctx, in)
	return answered.GetAccepted(), err
}

func (c agentsClient) Steer(ctx context.Context, in *agentpb.SteerRequest) (bool, error) {
	answered, err := c.rpc.Steer(ctx, in)
	return answered.GetAccepted(), err
}

func (c agentsClient) Release(ctx context.Context, in *agentpb.Turns) error {
	_, err := c.rpc.Release(ctx, in)
	return err
}

func (c agentsClient) Keep(ctx context.Context, in *agentpb.Turns) error {
	_, err := c.rpc.Keep(ctx, in)
	return err
}

func (s agentsServer) Open(ctx context.Context, in *agentpb.Session) (*agentpb.Opened, error) {
	return s.bridge.Open(ctx, in)
}

func (s agentsServer) Options(ctx context.Context, in *agentpb.Session) (*agentpb.SessionOptions, error) {
	return s.bridge.Options(ctx, in)
}

func (s agentsServer) Pending(ctx context.Context, in *agentpb.Turns) (*agentpb.Interactions, error) {
	return s.bridge.Pending(ctx, in)
}

func (s agentsServer) Worktree(ctx context.Context, in *agentpb.WorktreeRequest) (*agentpb.WorktreeResult, error) {
	return s.bridge.Worktree(ctx, in)
}

func (c agentsClient) Pending(ctx context.Context, in *agentpb.Turns) (*agentpb.Interactions, error) {
	return c.rpc.Pending(ctx, in)
}

func (c agentsClient) Worktree(ctx context.Context, in *agentpb.WorktreeRequest) (*agentpb.WorktreeResult, error) {
	return c.rpc.Worktree(ctx, in)
}
