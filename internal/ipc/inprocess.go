package ipc

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
)

// Conn reaches a service until it is closed.
type Conn interface {
	grpc.ClientConnInterface
	Close() error
}

// Dial reaches a service on a private socket.
func Dial(target string, options ...grpc.DialOption) (Conn, error) {
	return grpc.NewClient(target, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)))...)
}

// InProcess serves a service in this process, so that its callers work as they do across two.
func InProcess[Service any](register func(grpc.ServiceRegistrar, Service), service Service) (Conn, error) {
	listener := bufconn.Listen(64 << 10)
	conn, err := Dial("passthrough:local", grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		return nil, err
	}
	server := NewServer([]grpc.ServerOption{grpc.WaitForHandlers(true)})
	register(server, service)
	go server.Serve(listener) //nolint:errcheck // It only ends with Close.
	return served{conn, server}, nil
}

type served struct {
	Conn
	server *grpc.Server
}

func (s served) Close() error {
	defer s.server.Stop()
	return s.Conn.Close()
}
