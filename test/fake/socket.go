package fake

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/coder/websocket"
)

// Socket is the platform's end of a WebSocket that carries JSON.
type Socket struct {
	conn       *websocket.Conn
	link       func() *Link
	ctx        context.Context
	cancel     context.CancelFunc
	delivering sync.WaitGroup
}

// ServeSocket upgrades a request, and closes the socket when serve returns.
func (c *Core) ServeSocket(w http.ResponseWriter, r *http.Request, serve func(*Socket)) {
	s := &Socket{link: func() *Link { return c.Link(r) }}
	var err error
	if s.conn, err = websocket.Accept(w, r, nil); err != nil {
		return
	}
	s.conn.SetReadLimit(1 << 20)
	s.ctx, s.cancel = context.WithCancel(r.Context())
	defer s.Close()
	serve(s)
}

// Read decodes the next frame, and reports false if there is none or it is not JSON.
func (s *Socket) Read(into any) bool {
	_, frame, err := s.conn.Read(s.ctx)
	return err == nil && json.Unmarshal(frame, into) == nil
}

// Write sends a value as JSON, and reports whether it left.
func (s *Socket) Write(value any) bool {
	frame, err := json.Marshal(value)
	return err == nil && s.conn.Write(s.ctx, websocket.MessageText, frame) == nil
}

// Deliver makes the socket a Link, and passes each unacknowledged event to write
// once, beside the caller, until the socket closes.
func (s *Socket) Deliver(write func(Event)) {
	link := s.link()
	s.delivering.Go(func() {
		defer link.Close()
		for after := 0; s.ctx.Err() == nil; {
			for _, e := range link.Next(s.ctx, after, 1) {
				after = e.Seq
				write(e)
			}
		}
	})
}

// Close cuts the socket, and returns once it delivers no more.
func (s *Socket) Close() {
	s.cancel()
	_ = s.conn.CloseNow()
	s.delivering.Wait()
}

// CloseWith sends a close code, and waits for the bot to answer it.
func (s *Socket) CloseWith(code int) { _ = s.conn.Close(websocket.StatusCode(code), "") }
