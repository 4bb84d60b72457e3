package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const writeTimeout = 10 * time.Second

var (
	// ErrHandOver from a Loop's Handle makes Run return nil.
	ErrHandOver = errors.New("the platform asked for a new connection")
	// ErrSilent means that a socket's silence deadline passed.
	ErrSilent = errors.New("the connection went silent")
)

// Socket is a WebSocket on which every wait is bounded. One goroutine reads, and
// any may write. websocket.CloseStatus finds the peer's close code in its errors.
type Socket struct {
	conn *websocket.Conn
	// heard postpones the current Read's deadline.
	heard atomic.Pointer[func()]
}

// Dial connects through client. The caller closes the socket. A handshake carries
// at most a ticket for one attempt, so its failure is Passing or Limited. If it is
// refused, the answer's status and header are returned too.
func Dial(ctx context.Context, client *http.Client, url string) (*Socket, *Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s := &Socket{}
	conn, resp, err := websocket.Dial(ctx, url, &websocket.DialOptions{ //nolint:bodyclose // the library owns the body
		HTTPClient:     client,
		OnPingReceived: func(context.Context, []byte) bool { s.hear(); return true },
		OnPongReceived: func(context.Context, []byte) { s.hear() },
	})
	if err == nil {
		conn.SetReadLimit(maxPayload)
		s.conn = conn
		return s, nil, nil
	}
	var answer *Response
	err = withoutURL(err)
	if resp != nil {
		answer = &Response{Status: resp.StatusCode, Header: resp.Header}
		if failure := StatusError(resp.StatusCode, resp.Header); failure != nil {
			if failure.Fault != chat.Limited {
				failure.Fault = chat.Passing
			}
			err = failure
		}
	}
	return nil, answer, fmt.Errorf("open the WebSocket: %w", err)
}

func (s *Socket) hear() {
	if heard := s.heard.Load(); heard != nil {
		(*heard)()
	}
}

// Read returns the next text or binary frame. It ends the socket when nothing, not
// even a ping or pong, has come for the time of silence.
func (s *Socket) Read(ctx context.Context, silence time.Duration) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(silence, func() { cancel(ErrSilent) })
	defer deadline.Stop()
	s.heard.Store(new(func() { deadline.Reset(silence) }))
	_, frame, err := s.conn.Read(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return frame, err
}

// WriteJSON sends a text frame.
func (s *Socket) WriteJSON(ctx context.Context, value any) error {
	frame, err := json.Marshal(value)
	if err != nil {
		return &chat.Error{Fault: chat.Refused, Err: err}
	}
	return s.write(ctx, websocket.MessageText, frame)
}

// WriteBinary sends a binary frame.
func (s *Socket) WriteBinary(ctx context.Context, frame []byte) error {
	return s.write(ctx, websocket.MessageBinary, frame)
}

func (s *Socket) write(ctx context.Context, kind websocket.MessageType, frame []byte) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.conn.Write(ctx, kind, frame)
}

// Ping is a Loop's KeepAlive for a platform with no ping of its own. A late pong
// is no error, since the reader may be busy: the silence deadline decides.
func (s *Socket) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := s.conn.Ping(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

// Close ends the socket at once. It sends no close code, which leaves a gateway's
// session open to be resumed.
func (s *Socket) Close() { _ = s.conn.CloseNow() }

// Loop is what Run does on a socket.
type Loop struct {
	// Timing gives Silence, and KeepAlive as the time between calls of KeepAlive.
	Timing Timing
	// KeepAlive is optional. It runs beside Handle.
	KeepAlive func(ctx context.Context) error
	// Handle gets the frames in order.
	Handle func(ctx context.Context, frame []byte) error
}

// Run reads until the socket fails, a callback returns an error or ctx is done.
// When it returns, the socket is closed and no callback is running.
func (s *Socket) Run(ctx context.Context, loop Loop) error {
	ctx, stop := context.WithCancelCause(ctx)
	var beside sync.WaitGroup
	if loop.KeepAlive != nil {
		beside.Go(func() {
			// Why a socket closed, its close code included, is for the reader to say.
			if err := keepAlive(ctx, loop); !errors.Is(err, net.ErrClosed) {
				stop(err)
			}
		})
	}
	for ctx.Err() == nil {
		frame, err := s.Read(ctx, loop.Timing.Silence)
		if err == nil {
			err = loop.Handle(ctx, frame)
		}
		if err != nil {
			stop(err)
		}
	}
	stop(nil)
	s.Close()
	beside.Wait()
	if err := context.Cause(ctx); !errors.Is(err, ErrHandOver) {
		return err
	}
	return nil
}

func keepAlive(ctx context.Context, loop Loop) error {
	tick := time.NewTicker(loop.Timing.KeepAlive)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
			if err := loop.KeepAlive(ctx); err != nil {
				return fmt.Errorf("keep the connection alive: %w", err)
			}
		}
	}
}
