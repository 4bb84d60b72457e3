// Package pluginhost drives go-plugin over a process that package child runs. The
// daemon hosts its workers this way, and a worker its plugins.
package pluginhost

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
)

// Process is a started program, as child.Process is.
type Process interface {
	PID() int
	Signal(syscall.Signal)
	Wait() *os.ProcessState
}

// Spawn starts the program with go-plugin's variables, and returns its standard output.
type Spawn func(env []string) (Process, io.ReadCloser, error)

// NewClient completes config, so that the client speaks gRPC in sockets and hands
// on none of our environment. Kill the client only once the process has exited:
// on a live one that can hang.
func NewClient(config plugin.ClientConfig, sockets Sockets, spawn Spawn) *plugin.Client {
	config.AllowedProtocols = []plugin.Protocol{plugin.ProtocolGRPC}
	config.SkipHostEnv = true
	config.UnixSocketConfig = &plugin.UnixSocketConfig{TempDir: sockets.path}
	config.Logger, config.PluginLogBufferSize = hclog.NewNullLogger(), 1
	config.RunnerFunc = func(_ hclog.Logger, cmd *exec.Cmd, _ string) (runner.Runner, error) {
		process, stdout, err := spawn(cmd.Env)
		return started{process, stdout}, err
	}
	return plugin.NewClient(&config)
}

// Dispense starts the program, and returns what its GRPCClient method makes.
func Dispense[T any](host *plugin.Client, name string) (client T, err error) {
	protocol, err := host.Client()
	if err != nil {
		return client, err
	}
	dispensed, err := protocol.Dispense(name)
	client, _ = dispensed.(T)
	return client, err
}

// started shows go-plugin a process that runs already. Its own runner would share
// our stdin, never send SIGTERM and hang on inherited pipes.
type started struct {
	process Process
	stdout  io.ReadCloser
}

func (started) Start(context.Context) error     { return nil }
func (started) Diagnose(context.Context) string { return "" }
func (started) Name() string                    { return "child" }
func (s started) ID() string                    { return strconv.Itoa(s.process.PID()) }
func (s started) Stdout() io.ReadCloser         { return s.stdout }

// Stderr is empty: go-plugin would pass lines on in pieces, which cannot be redacted.
func (started) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (s started) Wait(context.Context) error {
	s.process.Wait()
	return nil
}

func (s started) Kill(context.Context) error {
	s.process.Signal(syscall.SIGKILL)
	return nil
}

func (started) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (started) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
