// Package server is the agent's end of the Agent Client Protocol, for the agents
// that come with Chanfleet.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

// Agent is what an agent does. A *jsonrpc.Error reaches the client as it is.
type Agent interface {
	// Call answers every request but a prompt, one at a time. Nil is an empty result.
	Call(method string, params acp.SessionParams, session Session) (any, error)
	// Prompt runs a turn, beside others. Its context ends with a cancel.
	Prompt(ctx context.Context, session Session, prompt []acp.Block) (acp.Stop, error)
}

type server struct {
	agent Agent
	conn  *jsonrpc.Conn

	mu      sync.Mutex
	cancels map[string]*context.CancelFunc // by session
}

// Serve answers a client until its input or ctx ends. It then cancels the running
// turns, and does not wait for them.
func Serve(ctx context.Context, in io.Reader, out io.Writer, agent Agent) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &server{agent: agent, cancels: map[string]*context.CancelFunc{}}
	s.conn = jsonrpc.New(jsonrpc.Config{In: in, Out: out, Handle: func(m jsonrpc.Message) bool {
		s.handle(ctx, m)
		return true
	}})
	ended := make(chan error, 1)
	go func() { ended <- s.conn.Run() }() // A read of standard input cannot be interrupted.
	select {
	case err := <-ended:
		s.conn.Flush()
		return err
	case <-ctx.Done():
		return nil
	}
}

func (s *server) handle(ctx context.Context, m jsonrpc.Message) {
	var params acp.SessionParams
	var prompt []acp.Block
	err := json.Unmarshal([]byte(m.Params), &params)
	if err == nil && m.Method == acp.MethodPrompt {
		err = json.Unmarshal(params.Prompt, &prompt)
	}
	session := Session{ID: params.SessionID, Conn: s.conn}
	switch {
	case m.Method == acp.MethodCancel:
		s.mu.Lock()
		defer s.mu.Unlock()
		if cancel := s.cancels[session.ID]; cancel != nil {
			(*cancel)()
		}
	case m.ID == "":
	case err != nil:
		s.conn.Answer(m.ID, nil, jsonrpc.ErrInvalidParams)
	case m.Method == acp.MethodPrompt:
		s.prompt(ctx, m.ID, session, prompt)
	default:
		result, err := s.agent.Call(m.Method, params, session)
		s.conn.Answer(m.ID, result, err)
	}
}

func (s *server) prompt(ctx context.Context, id jsonrpc.ID, session Session, prompt []acp.Block) {
	ctx, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancels[session.ID] = &cancel
	go func() {
		defer cancel()
		stop, err := s.agent.Prompt(ctx, session, prompt)
		if errors.Is(err, context.Canceled) {
			stop, err = acp.Stop{Reason: acp.StopCancelled}, nil
		}
		s.mu.Lock()
		if s.cancels[session.ID] == &cancel {
			delete(s.cancels, session.ID)
		}
		s.mu.Unlock()
		s.conn.Answer(id, stop, err)
	}()
}
