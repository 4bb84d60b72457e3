package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

const (
	// MaxCalls bounds a turn's calls, so that an agent in a loop cannot flood its chat.
	MaxCalls = 100
	// patience is how long a call waits. Several agents give up on a tool after a minute.
	patience = 50 * time.Second
)

var errEnded = errors.New("the turn has ended")

// Turn is what a tool needs of the turn that uses it.
type Turn struct {
	Calls *Calls
	// Done is closed when the turn ends or is cancelled.
	Done <-chan struct{}
	// Publish writes to the turn's log, which its worker reads.
	Publish func(*agentpb.Event)
	// Ask takes a request as if the agent had made it, and reports whether the turn still could.
	Ask func(acp.Request) bool
}

// Calls holds what one turn's tools wait for. The zero value is ready, and safe for concurrent use.
type Calls struct {
	mu        sync.Mutex
	count     int
	waiting   map[string]chan *agentpb.ChatResult
	questions map[string]*asked // by their text
}

// Waiting reports whether a call still needs its result.
func (c *Calls) Waiting(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waiting[id] != nil
}

// Return ends a call, unless it has ended.
func (c *Calls) Return(result *agentpb.ChatResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiter := c.waiting[result.GetCall()]; waiter != nil {
		delete(c.waiting, result.GetCall())
		waiter <- result
	}
}

func (c *Calls) countLocked() error {
	if c.count == MaxCalls {
		return fmt.Errorf("a turn can use the chat tools %d times; put the rest into your answer", MaxCalls)
	}
	c.count++
	return nil
}

func (c *Calls) begin(id string) (<-chan *agentpb.ChatResult, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.countLocked(); err != nil {
		return nil, err
	}
	if c.waiting == nil {
		c.waiting = map[string]chan *agentpb.ChatResult{}
	}
	c.waiting[id] = make(chan *agentpb.ChatResult, 1)
	return c.waiting[id], nil
}

// call has the turn's worker carry out a call. If that is being replaced, the next one does.
func (t Turn) call(ctx context.Context, call *agentpb.ChatCall) (string, error) {
	id := rand.Text()
	returned, err := t.Calls.begin(id)
	if err != nil {
		return "", err
	}
	defer t.Calls.Return(&agentpb.ChatResult{Call: id}) // No later worker does what the agent has given up on.
	call.Id = id
	t.Publish(&agentpb.Event{Kind: &agentpb.Event_ChatCall{ChatCall: call}})
	select {
	case result := <-returned:
		if result.GetFailed() {
			return "", errors.New(result.GetText())
		}
		return result.GetText(), nil
	case <-time.After(patience):
		return "", errors.New("the chat did not confirm this in time, so it may not have happened")
	case <-t.Done:
		return "", errEnded
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
