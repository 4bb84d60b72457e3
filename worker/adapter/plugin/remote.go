package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Factory returns the factory of the adapter that a command provides. Unlike other
// factories it starts a process, since only that knows the capabilities. The
// adapter is an io.Closer, and has every optional interface: its capabilities say
// which of them work.
func Factory(command []string) chat.Factory {
	return func(config chat.Config) (chat.Adapter, error) {
		if len(command) == 0 {
			return nil, &chat.Error{Fault: chat.Refused, Err: errors.New(`the plugin has no "command"`)}
		}
		p, err := start(context.Background(), command, config)
		if err != nil {
			return nil, err
		}
		r := &remote{command: command, config: config, can: p.can, process: p}
		if p.observes {
			return &observer{remote: r}, nil
		}
		return r, nil
	}
}

// remote is an adapter in another process, which Connect and Receive start again
// when it has ended.
type remote struct {
	command []string
	config  chat.Config
	can     chat.Capabilities
	// ready is the last process whose Connect succeeded.
	ready atomic.Pointer[process]

	// mu guards the life of the process, and no send waits for it.
	mu      sync.Mutex
	process *process
	account chat.Account
	closed  bool
}

func (r *remote) Capabilities() chat.Capabilities { return r.can }

func (r *remote) Connect(ctx context.Context) (chat.Account, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return chat.Account{}, errors.New("the plugin is closed")
	}
	if r.process.ended() {
		fresh, err := start(ctx, r.command, r.config)
		if err != nil {
			return chat.Account{}, err
		}
		r.process = fresh
	}
	p := r.process
	answer, err := p.Connect(ctx, &emptypb.Empty{})
	if err != nil {
		return chat.Account{}, p.broken(ctx, err)
	}
	account := chat.Account{ID: answer.GetId(), Name: answer.GetName()}
	// Text is rendered, and cursors are kept, for the adapter as it first was.
	if p.can != r.can || r.ready.Load() != nil && account.ID != r.account.ID {
		changed := errors.New("the plugin came back with other capabilities or another account: run `channel reload`")
		return chat.Account{}, errors.Join(&chat.Error{Fault: chat.Refused, Err: changed}, p.stop())
	}
	r.account = account
	r.ready.Store(p)
	return account, nil
}

func (r *remote) Receive(ctx context.Context, inbox chat.Inbox) error {
	if _, err := r.live(); err != nil {
		again, cancel := context.WithTimeout(ctx, 2*startTimeout)
		defer cancel()
		if _, err := r.Connect(again); err != nil {
			return err
		}
	}
	p := r.ready.Load()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := p.Receive(ctx)
	if err != nil {
		return p.broken(ctx, err)
	}
	_ = stream.Send(&adapterpb.Receipt{Cursor: []byte(inbox.Cursor())}) // Recv tells why a Send failed.
	for {
		switch arrival, err := stream.Recv(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return p.broken(ctx, err)
		case arrival.GetBatch() == nil:
			inbox.Alive()
		default:
			_ = stream.Send(accept(ctx, inbox, arrival.GetBatch()))
		}
	}
}

func accept(ctx context.Context, inbox chat.Inbox, sent *adapterpb.Batch) *adapterpb.Receipt {
	batch := chat.Batch{Cursor: string(sent.GetCursor())}
	err := json.Unmarshal(sent.GetEnvelopes(), &batch.Envelopes)
	if err == nil {
		err = inbox.Accept(ctx, batch)
	}
	receipt := &adapterpb.Receipt{Cursor: []byte(inbox.Cursor())}
	if err != nil {
		receipt.Error = new(valid(err.Error()))
	}
	return receipt
}

// broken explains a failed Connect or Receive. If neither the adapter nor the
// context caused it, the process is of no more use, and is ended.
func (p *process) broken(ctx context.Context, err error) error {
	if known := fromStatus(err); known != nil {
		return known
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if stuck := p.stop(); stuck != nil {
		return stuck
	}
	if p.child.Wait().Success() {
		return fmt.Errorf("the plugin stopped answering: %w", err)
	}
	return p.exit
}

// live returns the process that takes calls.
func (r *remote) live() (*process, error) {
	if p := r.ready.Load(); p != nil && !p.ended() {
		return p, nil
	}
	return nil, errors.New("the plugin is not running")
}

func (r *remote) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return r.process.stop()
}
