// Package ipc joins the daemon and a worker: go-plugin's handshake, the Worker
// service in one direction, and the bridge to the agents in the other.
package ipc

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/chanfleet/chanfleet/proto/workerpb"
)

// Handshake keeps a worker from running under anything but a supervisor.
var Handshake = plugin.HandshakeConfig{
	ProtocolVersion:  1,
	MagicCookieKey:   "CHANFLEET_WORKER",
	MagicCookieValue: "supervised",
}

// PluginName is the key of Plugin in a plugin.PluginSet.
const PluginName = "worker"

// maxMessage replaces gRPC's 4 MiB, which a long prompt can pass.
const maxMessage = 64 << 20

// window is fixed, or gRPC would ping after each message to measure a local socket.
const window = 1 << 20

// NewServer makes the gRPC server of either side.
func NewServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(maxMessage), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))...)
}

// DialDaemon connects a worker to the server that the daemon offers under id.
func DialDaemon(broker *plugin.GRPCBroker, id uint32) (*grpc.ClientConn, error) {
	return broker.DialWithOptions(id, grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window))
}

// Plugin is the worker as go-plugin sees it.
type Plugin struct {
	plugin.NetRPCUnsupportedPlugin
	// Serve builds the service. Only the worker sets it.
	Serve func(*plugin.GRPCBroker) WorkerServer
}

// MaxErrorLength bounds the text of a worker's error, in code points.
const MaxErrorLength = 512

// WorkerServer is both services of a worker.
type WorkerServer interface {
	workerpb.WorkerServer
	workerpb.AdminServer
}

// Worker calls both.
type Worker interface {
	workerpb.WorkerClient
	workerpb.AdminClient
}

// NewWorker reaches a worker over conn.
func NewWorker(conn grpc.ClientConnInterface) Worker {
	return struct {
		workerpb.WorkerClient
		workerpb.AdminClient
	}{workerpb.NewWorkerClient(conn), workerpb.NewAdminClient(conn)}
}

// Client is what dispensing Plugin gives the supervisor.
type Client struct {
	Worker
	Broker *plugin.GRPCBroker
}

// GRPCServer implements plugin.GRPCPlugin.
func (p Plugin) GRPCServer(broker *plugin.GRPCBroker, s *grpc.Server) error {
	server := p.Serve(broker)
	workerpb.RegisterWorkerServer(s, server)
	workerpb.RegisterAdminServer(s, server)
	return nil
}

// GRPCClient implements plugin.GRPCPlugin.
func (Plugin) GRPCClient(_ context.Context, broker *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return Client{NewWorker(conn), broker}, nil
}
