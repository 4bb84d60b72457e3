package gateway

import (
	"encoding/json"
	"slices"

	"github.com/chanfleet/chanfleet/test/fake"
)

// connection is one socket. Once it delivers, sent and retired belong to that goroutine.
type connection struct {
	*Gateway
	socket  *fake.Socket
	revoked bool

	session     *session
	sent, acked int
	retired     bool
}

type signIn struct {
	Token   string `json:"token"`
	Intents int    `json:"intents"`
	Session string `json:"session_id"`
	Seq     int    `json:"seq"`
}

// answer returns a close code, or 0 to go on.
func (c *connection) answer(op int, data json.RawMessage) int {
	const heartbeat, identify, resume = 1, 2, 6
	var in signIn
	switch {
	case op == heartbeat:
		var seq int
		if json.Unmarshal(data, &seq) == nil && c.session != nil {
			c.acknowledge(seq)
		}
		c.socket.Write(Fields{"op": 11})
		return 0
	case op != identify && op != resume && c.session == nil:
		return notAuthenticated
	case op != identify && op != resume:
		return unknownOpcode
	case c.session != nil:
		return alreadyAuthenticated
	case json.Unmarshal(data, &in) != nil || c.revoked || !c.rules.Valid(in.Token):
		return authenticationFailed
	case op == resume:
		return c.resume(in)
	case in.Intents == 0:
		return invalidIntents
	case in.Intents&^c.rules.Granted != 0:
		return disallowedIntents
	}
	c.session = c.begin(in.Intents)
	c.serve()
	return 0
}

func (c *connection) resume(in signIn) int {
	c.mu.Lock()
	s := c.sessions[in.Session]
	c.mu.Unlock()
	if s == nil {
		c.socket.Write(Fields{"op": 9, "d": false})
		return 0
	}
	c.session = s
	if in.Seq < 1 || in.Seq > len(c.entries(0)) {
		return invalidSeq
	}
	c.acknowledge(in.Seq)
	for _, missed := range c.core.Since(0) {
		c.record(s, missed)
	}
	c.mu.Lock()
	s.log = append(s.log, entry{Dispatch: Dispatch{Name: "RESUMED", Data: Fields{}}})
	c.mu.Unlock()
	c.sent = in.Seq
	c.serve()
	return 0
}

func (c *connection) serve() {
	c.flush()
	c.socket.Deliver(func(e fake.Event) {
		c.record(c.session, e)
		if do, forSocket := e.Native.(order); forSocket && !c.retired {
			c.retired = true
			do(c)
		}
		if e.Garbled {
			c.socket.Write([]string{"not a frame"})
		}
		if !c.retired {
			c.flush()
		}
	})
}

func (c *connection) entries(after int) []entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.session.log[after:])
}

func (c *connection) flush() {
	for _, e := range c.entries(c.sent) {
		c.sent++
		frame := Fields{"op": 0, "s": c.sent, "t": e.Name, "d": e.Data}
		if e.ID != "" {
			frame["id"] = e.ID
		}
		c.socket.Write(frame)
	}
}

func (c *connection) acknowledge(seq int) {
	for _, e := range c.entries(c.acked) {
		if c.acked >= seq {
			return
		}
		if c.acked++; e.event != 0 {
			c.core.Ack(e.event)
		}
	}
}
