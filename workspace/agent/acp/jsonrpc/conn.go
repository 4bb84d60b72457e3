// Package jsonrpc is a JSON-RPC 2.0 connection with one message on each line.
//
// It has no queue of incoming messages to overflow: each is handled before the
// next is read, so a fast peer is slowed down by its pipe. Sending never blocks,
// so a handler may answer at once, and a peer that stops reading traps nobody.
package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"
)

// ErrClosed means that the connection ended before the answer came.
var ErrClosed = errors.New("the connection is closed")

// The error codes of JSON-RPC itself.
const (
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// The refusals that any handler may need.
var (
	ErrUnknownMethod = &Error{Code: CodeMethodNotFound, Message: "Method not found"}
	ErrInvalidParams = &Error{Code: CodeInvalidParams, Message: "Invalid params"}
)

// Error is a peer's refusal of a request.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// ID is a request's ID, as JSON.
type ID string

// Message is an incoming request or, without an ID, a notification.
type Message struct {
	ID     ID
	Method string
	// Params is JSON. Every substring of it keeps the whole line in memory.
	Params string
	// Cut says that the line was over the limit, and Params is only its beginning.
	Cut bool
}

// Config describes a connection.
type Config struct {
	In  io.Reader
	Out io.Writer
	// Handle is called for each message in turn, and must not block. It reports
	// whether it knows the method.
	Handle func(Message) bool
	// Skipped, if set, hears the size of each line that is no message. The content
	// is withheld, as it may be anything, secrets included.
	Skipped func(size int)
	// Stall is how long the peer may leave its input unread, if Out takes deadlines.
	Stall time.Duration
	// MaxLine is the longest line that is kept whole. Zero means 64 MiB.
	MaxLine int
}

// Conn is one end of a connection. Its methods are safe for concurrent use.
type Conn struct {
	config Config
	out    *sender

	mu     sync.Mutex
	lastID uint64
	calls  map[ID]chan<- Response // nil once the connection has ended
}

// Response is the outcome of a request.
type Response struct {
	result string
	err    error
}

// Decode returns the peer's *Error or ErrClosed, or else fills result, unless that is nil.
func (r Response) Decode(result any) error {
	if r.err != nil || result == nil || r.result == "" {
		return r.err
	}
	if err := json.Unmarshal([]byte(r.result), result); err != nil {
		return fmt.Errorf("malformed answer: %w", err)
	}
	return nil
}

// New returns a connection, which reads nothing until Run.
func New(config Config) *Conn {
	if config.MaxLine == 0 {
		config.MaxLine = 64 << 20
	}
	return &Conn{config: config, out: newSender(config.Out, config.Stall), calls: map[ID]chan<- Response{}}
}

// Broken is closed once a write has failed or stalled.
func (c *Conn) Broken() <-chan struct{} { return c.out.broken }

// Flush waits until all that was sent is written, or never will be.
func (c *Conn) Flush() { c.out.flush(0) }

// Start sends a request. The channel gets one Response, after every message that
// came before it was handled. With an error, nothing was sent.
func (c *Conn) Start(method string, params any) (<-chan Response, error) {
	_, response, err := c.start(method, params)
	return response, err
}

func (c *Conn) start(method string, params any) (ID, <-chan Response, error) {
	response := make(chan Response, 1)
	c.mu.Lock()
	if c.calls == nil {
		c.mu.Unlock()
		return "", nil, ErrClosed
	}
	c.lastID++
	id := ID(strconv.FormatUint(c.lastID, 10))
	c.calls[id] = response
	c.mu.Unlock()

	if err := c.out.send(frame{ID: json.RawMessage(id), Method: method, Params: params}); err != nil {
		c.settle(id, Response{err: err})
		return "", nil, err
	}
	return id, response, nil
}

// Call sends a request and decodes its answer. If ctx ends first, the peer is not told.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	id, response, err := c.start(method, params)
	if err != nil {
		return err
	}
	select {
	case r := <-response:
		return r.Decode(result)
	case <-ctx.Done():
		c.settle(id, Response{})
		return ctx.Err()
	}
}

// Notify sends a notification. Like an answer, it is dropped if the peer is gone.
func (c *Conn) Notify(method string, params any) {
	_ = c.out.send(frame{Method: method, Params: params})
}

// Answer answers a request with err, or else with the result; nil is an empty one. An
// *Error reaches the peer as it is.
func (c *Conn) Answer(id ID, result any, err error) {
	answer := frame{ID: json.RawMessage(id)}
	switch refusal, refused := errors.AsType[*Error](err); {
	case refused:
		answer.Error = refusal
	case err != nil:
		answer.Error = &Error{Code: CodeInternal, Message: err.Error()}
	case result == nil:
		answer.Result = struct{}{}
	default:
		answer.Result = result
	}
	_ = c.out.send(answer)
}

func (c *Conn) settle(id ID, r Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if response, ok := c.calls[id]; ok {
		delete(c.calls, id)
		response <- r
	}
}

func (c *Conn) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, response := range c.calls {
		response <- Response{err: ErrClosed}
	}
	c.calls = nil
}
