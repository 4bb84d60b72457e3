package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

// Listener hears from an agent. Its methods are called in order, on the goroutine
// that reads for all sessions, and must not block.
type Listener interface {
	Update(Update)
	// Request must see to it that the request's Reply is called once.
	Request(Request)
}

// Transport is a started agent.
type Transport struct {
	Stdin          io.Writer
	Stdout, Stderr io.ReadCloser
	PID            int
	// Stop ends the agent, and fails only if it may still be running.
	Stop func() error
	// Exit says how it ended, once Stop has succeeded.
	Exit func() string
}

// Profile is what is particular to an agent.
type Profile struct {
	Name string
	// Login completes the sentence "To log in, …".
	Login string
	// SessionMeta returns the "_meta" with which the agent's sessions are opened, or nil.
	SessionMeta func(Implementation) json.RawMessage
	// CloseMethod returns the agent's own method in place of MethodClose, or "".
	CloseMethod func(Implementation) string
	// UnknownSession reports whether an error's text means that a session does not exist.
	UnknownSession func(reason string) bool
	// Dialect returns the way to read the agent's marks.
	Dialect func(Implementation) Dialect
}

// Client is our end of the connection. All but Secrets is optional.
type Client struct {
	Secrets  *redact.Set
	Listener Listener
	Log      *slog.Logger
}

// Agent is a running agent. Its methods are safe for concurrent use, and their
// errors are a *Problem or context.Canceled.
type Agent struct {
	// Greeting is what the agent said of itself.
	Greeting

	transport Transport
	profile   Profile
	client    Client
	conn      *jsonrpc.Conn
	requests  openRequests
	dialect   atomic.Pointer[Dialect] // set once the agent has named itself
	kept      atomic.Bool             // set once it has failed to leave a session
	stderr    stderrTail
	done      chan struct{}
	stopErr   error // set before done is closed
	stop      context.CancelFunc
}

// Connect greets a started agent; ctx bounds only that. After an error, the agent is stopped.
func Connect(ctx context.Context, transport Transport, profile Profile, client Client) (*Agent, error) {
	const stall = 30 * time.Second // for which the agent may leave its input unread
	client.Log = cmp.Or(client.Log, slog.New(slog.DiscardHandler))
	running, stop := context.WithCancel(context.Background())
	a := &Agent{transport: transport, profile: profile, client: client, done: make(chan struct{}), stop: stop}
	a.conn = jsonrpc.New(jsonrpc.Config{
		In: transport.Stdout, Out: transport.Stdin, Handle: a.handle, Stall: stall,
		Skipped: func(size int) { client.Log.Debug("skipped a line of the agent's output", "bytes", size) },
	})
	go a.run(running)
	if err := a.greet(ctx); err != nil {
		_ = a.Stop() // The failure to start is the news.
		return nil, err
	}
	return a, nil
}

// run reads until the agent is gone. One that can no longer hear or speak is ended.
func (a *Agent) run(running context.Context) {
	var readers sync.WaitGroup
	readers.Go(func() { a.stderr.read(a.transport.Stderr, a.client.Secrets, a.client.Log) })
	readers.Go(func() {
		_ = a.conn.Run() // A child's output has no errors, only an end.
		a.stop()
	})
	select {
	case <-running.Done():
	case <-a.conn.Broken():
	}
	if a.stopErr = a.transport.Stop(); a.stopErr != nil {
		_, _ = a.transport.Stdout.Close(), a.transport.Stderr.Close()
	}
	readers.Wait()
	close(a.done)
}

const clientCapabilities = `{"elicitation":{"form":{}}}`

func (a *Agent) greet(ctx context.Context) error {
	hello := struct {
		Version      int             `json:"protocolVersion"`
		Info         Implementation  `json:"clientInfo"`
		Capabilities json.RawMessage `json:"clientCapabilities"`
	}{Version: Version, Capabilities: json.RawMessage(clientCapabilities), Info: Implementation{Name: "chanfleet", Version: version.String()}}
	if err := a.conn.Call(ctx, MethodInitialize, hello, &a.Greeting); err != nil {
		return a.explainStart(err)
	}
	if a.Version != Version {
		return NewProblem(Missing, lang.M(
			"The agent %s speaks version %d of the Agent Client Protocol, and Chanfleet needs version %d.", a.profile.Name, a.Version, Version), "")
	}
	a.dialect.Store(new(a.profile.Dialect(a.Info)))
	return nil
}

func (a *Agent) handle(m jsonrpc.Message) bool {
	switch dialect := a.dialect.Load(); {
	case a.client.Listener == nil:
		return false
	case m.ID != "":
		a.client.Listener.Request(a.request(m))
	case m.Method == MethodCancelRequest:
		a.withdraw(m.Params)
	case dialect == nil: // It has no session yet.
	case m.Method == MethodUpdate:
		a.client.Listener.Update((*dialect).Annotate(parseUpdate(m.Params, m.Cut)))
	default:
		if mark := (*dialect).Notification(m.Method, m.Params); mark.Kind != Unmarked {
			a.client.Listener.Update(Update{Session: gjson.Get(m.Params, "sessionId").Str, Mark: mark})
		}
	}
	return true
}

// PID is the ID of the agent's process.
func (a *Agent) PID() int { return a.transport.PID }

// Done is closed once the agent has ended and all that it wrote has been handled.
func (a *Agent) Done() <-chan struct{} { return a.done }

// Exit waits for Done, and says how the agent ended.
func (a *Agent) Exit() string {
	if <-a.done; a.stopErr != nil {
		return a.stopErr.Error()
	}
	return a.transport.Exit()
}

// StderrTail is the end of the agent's standard error, with secrets masked.
func (a *Agent) StderrTail() string { return a.stderr.tail() }

// Stop ends the agent and waits for Done. It fails only with child.ErrUnconfirmed.
func (a *Agent) Stop() error {
	a.stop()
	<-a.done
	return a.stopErr
}
