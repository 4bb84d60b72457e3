// Package routines runs the goroutines that a channel starts on demand, so that one
// owner can end them all and wait for them.
package routines

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Group is a set of goroutines with one lifetime.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex // orders Go before Stop's wait
	running sync.WaitGroup
}

// New returns an empty group.
func New() *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel}
}

// Context is done once the group is told to stop.
func (g *Group) Context() context.Context { return g.ctx }

// Go starts work, unless the group is stopping. Whatever must happen regardless
// is in the store, for the next worker.
func (g *Group) Go(work func(context.Context)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() == nil {
		g.running.Go(func() { work(g.ctx) })
	}
}

// After starts work later. No goroutine waits meanwhile.
func (g *Group) After(delay time.Duration, work func(context.Context)) *time.Timer {
	return time.AfterFunc(delay, func() { g.Go(work) })
}

// Stop ends the context and waits for all work.
func (g *Group) Stop() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}

// Sleep reports whether the delay passed before ctx was done.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

// WithGrace returns a context that outlasts ctx by grace, for a request that must
// not be cut off halfway, and that ends after limit in any case.
func WithGrace(ctx context.Context, grace, limit time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	unhook := context.AfterFunc(ctx, func() {
		if Sleep(lingering, grace) {
			cancel()
		}
	})
	return lingering, func() {
		unhook()
		cancel()
	}
}

// Retry repeats attempt for as long as it fails with an error that may pass.
func Retry(ctx context.Context, attempt func() error, passing func(error) bool, options ...backoff.RetryOption) error {
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		if err = attempt(); err != nil && !passing(err) {
			err = backoff.Permanent(err)
		}
		return none, err
	}, options...)
	return err
}
