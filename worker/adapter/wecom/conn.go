package wecom

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	answerTimeout = 15 * time.Second
	// retireTimeout is how long sends in flight may hold up a stop.
	retireTimeout = 3 * time.Second
	// throttled is the pause after too many messages. WeCom names none.
	throttled = 20 * time.Second
)

// WeCom's error codes.
const (
	codeBusy           = "-1"
	codeTooFrequent    = "45009"
	codeUnsupported    = "600039"
	codeRequestExpired = "846604"
	codeRequestInvalid = "846605"
	codeTooManySends   = "846607"
	codeStreamExpired  = "846608"
	codeNotSubscribed  = "846609"
	codeBadCredential  = "853000"
)

var errUnanswered = errors.New("WeCom did not answer a command")

type headers struct {
	Request string `json:"req_id"`
}

type command struct {
	Name    string  `json:"cmd"`
	Headers headers `json:"headers"`
	Body    any     `json:"body,omitempty"`
}

// newCommand is one that answers no message.
func newCommand(name string, body any) command {
	return command{name, headers{name + "_" + rand.Text()}, body}
}

// frame is a callback or, with no Name, the answer to a command.
type frame struct {
	Name    string          `json:"cmd"`
	Headers headers         `json:"headers"`
	Body    json.RawMessage `json:"body"`
	Code    int             `json:"errcode"`
	Message string          `json:"errmsg"`
}

// conn is one socket, on which it matches answers to commands.
type conn struct {
	socket *wire.Socket
	log    *slog.Logger
	stop   context.CancelCauseFunc
	// done is closed when the socket has ended, with err.
	done chan struct{}
	err  error
	// busy is read-locked by each send for as long as it needs the socket.
	busy sync.RWMutex
	// calls has the unanswered *call of each request ID.
	calls sync.Map
}

type call struct {
	answer chan frame
	over   chan struct{}
}

// run reads the socket until it ends, and hands callbacks to hear.
func (c *conn) run(ctx context.Context, timing wire.Timing, hear func(context.Context, frame) error) {
	defer close(c.done)
	c.err = c.socket.Run(ctx, wire.Loop{
		Timing:    timing,
		KeepAlive: func(ctx context.Context) error { return c.socket.WriteJSON(ctx, newCommand("ping", nil)) },
		Handle: func(ctx context.Context, raw []byte) error {
			var f frame
			if err := json.Unmarshal(raw, &f); err != nil {
				c.log.Warn("skipped a frame that is not WeCom's", "error", err)
				return nil
			}
			if f.Name != "" {
				return hear(ctx, f)
			}
			if waiting, ok := c.calls.LoadAndDelete(f.Headers.Request); ok {
				waiting.(*call).answer <- f
			}
			if strconv.Itoa(f.Code) == codeNotSubscribed {
				return f.failure()
			}
			return nil
		},
	})
	c.stop(nil)
}

func (c *conn) close() {
	c.stop(nil)
	<-c.done
}

// retire closes the socket once the sends in flight have their answers.
func (c *conn) retire() {
	defer time.AfterFunc(retireTimeout, func() { c.stop(nil) }).Stop()
	c.busy.Lock()
	defer c.busy.Unlock()
	c.close()
}

// call sends a command and decodes its answer's body into out, unless that is nil.
// All replies to a message share its request ID, so they go one at a time, and none
// is abandoned while the socket lives: its answer would pass for the next one's.
func (c *conn) call(ctx context.Context, cmd command, out any) error {
	mine := &call{answer: make(chan frame, 1), over: make(chan struct{})}
	defer close(mine.over)
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		earlier, taken := c.calls.LoadOrStore(cmd.Headers.Request, mine)
		if !taken {
			break
		}
		<-earlier.(*call).over
	}
	defer c.calls.CompareAndDelete(cmd.Headers.Request, mine)
	if err := c.socket.WriteJSON(context.WithoutCancel(ctx), cmd); err != nil {
		return fmt.Errorf("%s: %w", cmd.Name, err)
	}
	defer time.AfterFunc(answerTimeout, func() { c.stop(errUnanswered) }).Stop()
	select {
	case answer := <-mine.answer:
		return answer.result(out)
	case <-c.done:
	}
	if len(mine.answer) > 0 {
		return (<-mine.answer).result(out)
	}
	return &chat.Error{Fault: chat.Unconfirmed, Err: fmt.Errorf("%s: the connection ended first: %w", cmd.Name, c.err)}
}

func (f frame) result(out any) error {
	switch {
	case f.Code != 0:
		return f.failure()
	case out != nil:
		return json.Unmarshal(f.Body, out)
	}
	return nil
}

func (f frame) failure() *chat.Error {
	failure := &chat.Error{Fault: chat.Refused, Code: strconv.Itoa(f.Code), Err: fmt.Errorf("%s (%d)", f.Message, f.Code)}
	switch failure.Code {
	case codeBusy, codeNotSubscribed:
		failure.Fault = chat.Passing
	case codeTooFrequent, codeTooManySends:
		failure.Fault, failure.Wait = chat.Limited, throttled
		failure.Err = fmt.Errorf("too many messages, or nobody in this chat has written to the robot yet: %w", failure.Err)
	case codeBadCredential:
		failure.Fault = chat.Unauthorized
		failure.Err = fmt.Errorf(`the robot was rejected: copy "botId" and "secret" again from its page: %w`, failure.Err)
	}
	return failure
}

// exactCase spells a handshake's headers as the RFC does. WeCom answers 404 to
// Go's "Sec-Websocket-Key".
type exactCase struct{ next http.RoundTripper }

func (t exactCase) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for _, name := range []string{"Sec-WebSocket-Key", "Sec-WebSocket-Version"} {
		values := req.Header.Values(name)
		req.Header.Del(name)
		req.Header[name] = values
	}
	return t.next.RoundTrip(req)
}
