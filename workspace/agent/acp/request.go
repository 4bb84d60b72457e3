package acp

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

// Request is a call from the agent to its client.
type Request struct {
	Session, Method string
	// Params is JSON.
	Params string
	// Context ends if the agent withdraws the request, which still needs its Reply. It may be nil.
	Context context.Context
	// Reply answers with the result, or else the error.
	Reply func(result json.RawMessage, err error)
}

// openRequests holds the way to withdraw each request that has no reply yet.
type openRequests struct {
	mu      sync.Mutex
	cancels map[jsonrpc.ID]context.CancelFunc
}

func (o *openRequests) add(id jsonrpc.ID) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cancels == nil {
		o.cancels = map[jsonrpc.ID]context.CancelFunc{}
	}
	o.cancels[id] = cancel
	return ctx
}

// remove returns the request's cancel function, or nil if it is not open.
func (o *openRequests) remove(id jsonrpc.ID) context.CancelFunc {
	o.mu.Lock()
	defer o.mu.Unlock()
	cancel := o.cancels[id]
	delete(o.cancels, id)
	return cancel
}

func (a *Agent) request(m jsonrpc.Message) Request {
	id := m.ID
	return Request{
		Session: gjson.Get(m.Params, "sessionId").Str, Method: m.Method, Params: m.Params, Context: a.requests.add(id),
		Reply: func(result json.RawMessage, err error) {
			a.requests.remove(id)
			a.conn.Answer(id, result, err)
		},
	}
}

func (a *Agent) withdraw(params string) {
	if cancel := a.requests.remove(jsonrpc.ID(gjson.Get(params, "requestId").Raw)); cancel != nil {
		cancel()
	}
}
