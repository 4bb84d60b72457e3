// Package crew runs the goroutines that a channel starts on demand, so that one
// owner can end them all and wait for them.
package crew

import (
	"context"
	"sync"
	"time"
)

// Crew is a set of goroutines with one lifetime.
type Crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex // orders Go before Stop's wait
	running sync.WaitGroup
}

// New returns an empty crew.
func New() *Crew {
	ctx, cancel := context.WithCancel(context.Background())
	return &Crew{ctx: ctx, cancel: cancel}
}

// Context is done once the crew is told to stop.
func (c *Crew) Context() context.Context { return c.ctx }

// Go starts work, unless the crew is stopping. Whatever must happen regardless
// is in the store, for the next worker.
func (c *Crew) Go(work func(context.Context)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.running.Go(func() { work(c.ctx) })
	}
}

// After starts work later. No goroutine waits meanwhile.
func (c *Crew) After(delay time.Duration, work func(context.Context)) *time.Timer {
	return time.AfterFunc(delay, func() { c.Go(work) })
}

// Stop ends the context and waits for all work.
func (c *Crew) Stop() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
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

// Linger returns a context that outlasts ctx by grace, for a request that must
// not be cut off halfway, and that ends after limit in any case.
func Linger(ctx context.Context, grace, limit time.Duration) (context.Context, context.CancelFunc) {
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
