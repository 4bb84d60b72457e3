package outbox

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
)

// Reachable tells the outbox when an outage begins and ends.
func (o *Outbox) Reachable(now bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case !now && o.outage == nil:
		o.outage = make(chan struct{})
	case now && o.outage != nil:
		close(o.outage)
		o.outage, o.reached = nil, time.Now()
	}
}

// awaitOutageEnd waits for the end of an outage, and reports whether there has been one
// at any time since then.
func (o *Outbox) awaitOutageEnd(ctx context.Context, since time.Time) bool {
	o.mu.Lock()
	outage, reached := o.outage, o.reached
	o.mu.Unlock()
	if outage == nil {
		return reached.After(since)
	}
	select {
	case <-outage:
	case <-ctx.Done():
	}
	return true
}

// interrupted reports whether there is an outage, or has been one since then.
func (o *Outbox) interrupted(since time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.outage != nil || o.reached.After(since)
}

// awaitOutage returns once an outage has begun, or at the deadline.
func (o *Outbox) awaitOutage(ctx context.Context, deadline time.Time) {
	since := deadline.Add(-outageDelay)
	for time.Now().Before(deadline) && !o.interrupted(since) {
		if !routines.Sleep(ctx, time.Second) {
			return
		}
	}
}
