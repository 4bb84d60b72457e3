package plugin

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Serve offers the factory's adapter to the worker that started this program, for
// one channel. It returns when the worker stops the channel or is gone, after
// closing the adapter if that is an io.Closer. The program should then exit.
//
// Standard input and output belong to Serve: print nothing before calling it.
func Serve(factory chat.Factory) {
	if os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue {
		fmt.Fprintln(os.Stderr, `This is a Chanfleet plugin, which serve starts: name it under "plugins" in your settings.`)
		os.Exit(2)
	}
	life, end := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer end()
	s := &server{factory: factory}
	// go-plugin replaces os.Stderr with a pipe that loses its last lines in a crash.
	stderr := os.Stderr
	go func() {
		defer end()
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends with the worker, however that dies.
	}()
	go func() {
		defer end()
		goplugin.Serve(&goplugin.ServeConfig{
			HandshakeConfig: handshake, Logger: hclog.NewNullLogger(),
			Plugins: goplugin.PluginSet{serviceName: service{server: s}},
			GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
				return ipc.NewServer(append(options, grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second})))
			},
		})
	}()
	<-life.Done()
	if closer, err := adapterAs[io.Closer](s); err == nil {
		s.receiving.Lock() // Close comes last. The worker's patience bounds the wait.
		defer s.receiving.Unlock()
		if err := closer.Close(); err != nil {
			fmt.Fprintln(stderr, "close the adapter:", err)
		}
	}
}

// configure builds the adapter's side of what the worker was given.
func configure(request *adapterpb.OpenRequest, worker adapterpb.HostClient) (chat.Config, error) {
	for name, value := range request.GetProxyVariables() {
		if err := os.Setenv(name, value); err != nil {
			return chat.Config{}, err
		}
	}
	client, err := wire.NewClient(request.GetProxy())
	h := hostProxy{worker}
	return chat.Config{
		Name: request.GetName(), Language: request.GetLanguage(), Options: request.GetOptions(),
		HTTP: client, Proxy: request.GetProxy(), State: h, Hide: h.hide,
		Log: slog.New(slog.NewJSONHandler(h, &slog.HandlerOptions{Level: slog.Level(request.GetLogLevel())})),
	}, err
}

// hostProxy is a chat.State, and the writer of the adapter's log.
type hostProxy struct{ worker adapterpb.HostClient }

func (h hostProxy) Get(ctx context.Context, key string) ([]byte, error) {
	entry, err := h.worker.Get(ctx, &adapterpb.Entry{Key: key})
	return entry.GetValue(), err
}

func (h hostProxy) Put(ctx context.Context, key string, value []byte) error {
	_, err := h.worker.Put(ctx, &adapterpb.Entry{Key: key, Value: value})
	return err
}

// hide waits, so that the worker knows the secret before any line that holds it.
func (h hostProxy) hide(secret string) {
	_, _ = h.worker.Hide(context.Background(), &adapterpb.Secret{Value: valid(secret)}) // Then no log is left to protect.
}

func (h hostProxy) Write(line []byte) (int, error) {
	_, err := h.worker.Log(context.Background(), &adapterpb.Record{Line: line})
	return len(line), err
}
