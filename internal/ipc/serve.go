package ipc

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-plugin"
)

// Serve answers the supervisor until it asks the process to stop.
//
// It is go-plugin's gRPC server behind the documented handshake line, in place of
// plugin.Serve. That would also link net/rpc, whose reflection keeps every unused
// method in the binary, and would swap os.Stderr for a pipe that loses its last
// lines in a crash.
func Serve(p Plugin) error {
	listener, err := net.Listen("unix", filepath.Join(os.Getenv(plugin.EnvUnixSocketDir), "worker"))
	if err != nil {
		return fmt.Errorf("listen for the supervisor: %w", err)
	}
	silence, _ := io.Pipe()
	server := &plugin.GRPCServer{
		Plugins: plugin.PluginSet{PluginName: p}, Server: NewServer, Stdout: silence, Stderr: silence, DoneCh: make(chan struct{}),
	}
	if err := server.Init(); err != nil {
		return err
	}
	fmt.Printf("%d|%d|unix|%s|%s|\n", plugin.CoreProtocolVersion, Handshake.ProtocolVersion, listener.Addr(), plugin.ProtocolGRPC)
	server.Serve(listener)
	return nil
}
