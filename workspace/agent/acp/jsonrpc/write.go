package jsonrpc

import (
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"
)

// writeStep is how much the peer must read within each stall period.
const writeStep = 64 << 10

type frame struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// sender writes frames in order, from a goroutine that lives while there are any.
// Frames that pile up during one write share the next.
type sender struct {
	out    io.Writer
	stall  time.Duration
	broken chan struct{}

	mu      sync.Mutex
	wrote   sync.Cond
	queue   []byte
	backlog int // bytes queued or being written
	failed  bool
}

func newSender(out io.Writer, stall time.Duration) *sender {
	s := &sender{out: out, stall: stall, broken: make(chan struct{})}
	s.wrote.L = &s.mu
	return s
}

func (s *sender) send(f frame) error {
	f.Version = "2.0"
	line, err := json.Marshal(f)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed {
		return ErrClosed
	}
	if s.backlog == 0 {
		go s.drain()
	}
	s.queue = append(append(s.queue, line...), '\n')
	s.backlog += len(line) + 1
	return nil
}

func (s *sender) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.backlog > 0 {
		batch := s.queue
		s.queue = nil
		s.mu.Unlock()
		err := s.write(batch)
		s.mu.Lock()
		s.backlog -= len(batch)
		if err != nil {
			s.failed, s.queue, s.backlog = true, nil, 0
			close(s.broken)
		}
		s.wrote.Broadcast()
	}
}

func (s *sender) write(batch []byte) error {
	timed, _ := s.out.(interface{ SetWriteDeadline(time.Time) error })
	for step := range slices.Chunk(batch, writeStep) {
		if timed != nil && s.stall > 0 {
			_ = timed.SetWriteDeadline(time.Now().Add(s.stall)) // Not every file takes one.
		}
		if _, err := s.out.Write(step); err != nil {
			return err
		}
	}
	return nil
}

// flush waits until no more than limit bytes are unwritten.
func (s *sender) flush(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.backlog > limit {
		s.wrote.Wait()
	}
}
