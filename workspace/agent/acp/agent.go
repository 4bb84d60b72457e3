package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/version"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

// Listener hears from an agent. Its methods are called in order, on the goroutine
// that reads for all sessions, and must not block.
type Listener interface {
	Update(Update)
	// Permission must see to it that answer is called once.
	Permission(request Permission, answer func(Option))
}

// Launch says how to start an agent.
type Launch struct {
	Command Command
	Dir     string
	Secrets *redact.Set
	// The rest is optional.
	Listener Listener
	Log      *slog.Logger
	Ledger   child.Ledger
	// Stall is how long the agent may leave its input unread. The default is 30 s.
	Stall time.Duration
	// Grace is the wait after each step of a stop. The default is 1 s.
	Grace time.Duration
}

// Agent is a running agent. Its methods are safe for concurrent use, and their
// errors are a *Problem or context.Canceled.
type Agent struct {
	// Greeting is what the agent said of itself.
	Greeting

	launch  Launch
	process *child.Process
	conn    *jsonrpc.Conn
	stderr  lastWords
	done    chan struct{}
	stopErr error // set before done is closed
	stop    context.CancelFunc
}

// Start starts an agent and greets it; ctx bounds only that. After an error,
// nothing is left running.
func Start(ctx context.Context, launch Launch) (*Agent, error) {
	launch.Log = cmp.Or(launch.Log, slog.New(slog.DiscardHandler))
	if _, err := os.Stat(launch.Dir); launch.Dir != "" && err != nil {
		return nil, &Problem{Missing, "The workspace's folder is gone. It has to be put back before the agent can start.", err.Error()}
	}
	cmd := exec.Command(launch.Command.Path, launch.Command.Args...)
	// A nil environment would mean all of ours, secrets included.
	cmd.Dir, cmd.Env = launch.Dir, append([]string{}, launch.Command.Env...)
	process, err := launch.Ledger.Start(cmd)
	if err != nil {
		return nil, &Problem{Missing, fmt.Sprintf("The agent %s cannot be started. `channel doctor` shows why.", launch.Command.Name),
			launch.Secrets.String(err.Error())}
	}
	running, stop := context.WithCancel(context.Background())
	a := &Agent{launch: launch, process: process, done: make(chan struct{}), stop: stop}
	a.conn = jsonrpc.New(jsonrpc.Config{
		In: process.Stdout, Out: process.Stdin, Handle: a.handle, Stall: cmp.Or(launch.Stall, 30*time.Second),
		Skipped: func(size int) { launch.Log.Debug("skipped a line of the agent's output", "bytes", size) },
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
	readers.Go(func() { a.stderr.read(a.process.Stderr, a.launch.Secrets, a.launch.Log) })
	readers.Go(func() {
		_ = a.conn.Run() // A child's output has no errors, only an end.
		a.stop()
	})
	select {
	case <-running.Done():
	case <-a.conn.Broken():
	}
	// Agents end their running commands when their input closes, but not on a signal.
	grace := cmp.Or(a.launch.Grace, time.Second)
	if a.stopErr = a.process.Stop(child.Grace{Stdin: grace, Term: grace}); a.stopErr != nil {
		_, _ = a.process.Stdout.Close(), a.process.Stderr.Close()
	}
	readers.Wait()
	close(a.done)
}

func (a *Agent) greet(ctx context.Context) error {
	hello := struct {
		Version      int            `json:"protocolVersion"`
		Info         Implementation `json:"clientInfo"`
		Capabilities struct{}       `json:"clientCapabilities"`
	}{Version: Version, Info: Implementation{Name: "chanfleet", Version: version.String()}}
	if err := a.conn.Call(ctx, MethodInitialize, hello, &a.Greeting); err != nil {
		return a.explainStart(err)
	}
	if a.Version != Version {
		return &Problem{Kind: Missing, Message: fmt.Sprintf(
			"The agent %s speaks version %d of the Agent Client Protocol, and Chanfleet needs version %d.", a.name(), a.Version, Version)}
	}
	return nil
}

func (a *Agent) handle(m jsonrpc.Message) bool {
	switch {
	case a.launch.Listener == nil:
		return false
	case m.Method == MethodUpdate && m.ID == "":
		a.launch.Listener.Update(parseUpdate(m.Params, m.Cut))
	case m.Method == MethodPermission && m.ID != "":
		var request Permission
		if err := json.Unmarshal([]byte(m.Params), &request); err != nil {
			a.conn.Refuse(m.ID, jsonrpc.CodeInvalidParams, "Invalid params")
			break
		}
		id := m.ID
		a.launch.Listener.Permission(request, func(o Option) { a.conn.Reply(id, Verdict{o.Outcome()}) })
	default:
		return false
	}
	return true
}

func (a *Agent) name() string { return a.launch.Command.Name }

// PID is the ID of the agent's process.
func (a *Agent) PID() int { return a.process.PID() }

// Done is closed once the agent has ended and all that it wrote has been handled.
func (a *Agent) Done() <-chan struct{} { return a.done }

// Exit waits for Done, and says how the agent ended.
func (a *Agent) Exit() string {
	if <-a.done; a.stopErr != nil {
		return a.stopErr.Error()
	}
	return a.process.Wait().String()
}

// LastWords is the end of the agent's standard error, with secrets masked.
func (a *Agent) LastWords() string { return a.stderr.tail() }

// Stop ends the agent and waits for Done. It fails only with child.ErrUnconfirmed.
func (a *Agent) Stop() error {
	a.stop()
	<-a.done
	return a.stopErr
}

// Report is what Probe found.
type Report struct {
	Greeting
	State
}

// Probe starts an agent, opens a session and stops the agent again, which shows
// whether it is installed and logged in. It prompts nothing.
func Probe(ctx context.Context, command Command, dir string, secrets *redact.Set) (Report, error) {
	agent, err := Start(ctx, Launch{Command: command, Dir: dir, Secrets: secrets})
	if err != nil {
		return Report{}, err
	}
	_, state, err := agent.Open(ctx, dir)
	return Report{agent.Greeting, state}, cmp.Or(err, agent.Stop())
}
