package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/pluginhost"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	startTimeout = 10 * time.Second
	// stopGrace follows the end of the plugin's input, and again SIGTERM.
	stopGrace = time.Second
)

// process is one life of a plugin.
type process struct {
	connection
	child *child.Process
	// done is closed once it has exited and all is cleaned up.
	done chan struct{}
	// exit says how it ended, once done.
	exit error

	can      chat.Capabilities
	observes bool
}

// start runs the plugin and has it build its adapter.
func start(ctx context.Context, command []string, config chat.Config) (*process, error) {
	sockets, err := pluginhost.NewSockets()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("the plugin %s did not start within %s", command[0], startTimeout))
	defer cancel()
	p := &process{done: make(chan struct{})}
	spare := func() bool { return false }
	client := pluginhost.NewClient(goplugin.ClientConfig{
		HandshakeConfig: handshake, Plugins: goplugin.PluginSet{serviceName: service{}},
		SyncStdout: output(config), SyncStderr: output(config),
		GRPCDialOptions: []grpc.DialOption{grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery, Timeout: pingEvery})},
	}, sockets, func(env []string) (_ pluginhost.Process, _ io.ReadCloser, err error) {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = append(inherited(), env...)
		if p.child, err = child.Start(cmd); err != nil {
			return nil, nil, err
		}
		spare = context.AfterFunc(ctx, func() { p.child.Signal(syscall.SIGKILL) }) // The handshake takes no context.
		return p.child, p.child.Stdout, nil
	})
	p.connection, err = pluginhost.Dispense[connection](client, serviceName)
	if p.child == nil {
		sockets.Remove()
		return nil, &chat.Error{Fault: chat.Refused, Err: fmt.Errorf(`start the plugin: %w; check its "command" under "plugins"`, err)}
	}
	go p.reap(client, sockets, output(config))
	if err == nil {
		err = p.open(ctx, config)
	}
	if !spare() {
		err = &chat.Error{Err: context.Cause(ctx)}
	}
	if err == nil {
		return p, nil
	}
	if stuck := p.stop(); stuck != nil {
		return nil, errors.Join(err, stuck)
	}
	if _, known := errors.AsType[*chat.Error](err); !known {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		err = fmt.Errorf("%s did not answer as a plugin (%s); it must call plugin.Serve and print nothing before: %w", command[0], cause, p.exit)
	}
	return nil, err
}

func (p *process) open(ctx context.Context, config chat.Config) error {
	request := &adapterpb.OpenRequest{
		Name: config.Name, Language: config.Language, Options: config.Options,
		Proxy: config.Proxy, ProxyVariables: map[string]string{}, Host: p.broker.NextId(),
	}
	if config.Log.Enabled(ctx, slog.LevelDebug) {
		request.LogLevel = int32(slog.LevelDebug)
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		if value := os.Getenv(name); value != "" {
			request.ProxyVariables[name] = value
		}
	}
	go p.broker.AcceptAndServe(request.GetHost(), func(options []grpc.ServerOption) *grpc.Server {
		s := ipc.NewServer(options)
		adapterpb.RegisterHostServer(s, host{config: config})
		return s
	})
	answer, err := p.Open(ctx, request)
	if known := fromStatus(err); known != nil {
		return known
	} else if err != nil {
		return err
	}
	p.observes = answer.GetObserves()
	return decode(answer.GetCapabilities(), &p.can)
}

// inherited leaves out the workspace's .env, which holds other channels' secrets.
func inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains([]string{"PATH", "HOME", "TZ", "LANG", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"}, name)
	})
}

// reap logs the plugin's output until it has exited, and then cleans up.
func (p *process) reap(client *goplugin.Client, sockets pluginhost.Sockets, stderr *pluginhost.Lines) {
	cause := stderr.Drain(p.child.Stderr)
	p.exit = errors.New(strings.TrimSuffix(fmt.Sprintf("the plugin ended with %v: %s", p.child.Wait(), cause), ": "))
	client.Kill()
	sockets.Remove()
	close(p.done)
}

// stop returns nil once done is closed.
func (p *process) stop() error {
	if err := p.child.Stop(child.Grace{Stdin: stopGrace, Term: stopGrace}); err != nil {
		return err
	}
	<-p.done
	return nil
}

func (p *process) ended() bool { return routines.Closed(p.child.Done()) }
