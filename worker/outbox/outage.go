package outbox

import (
	"context"
	"time"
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

// outlast waits for the end of an outage, and reports whether there has been one
// at any time since then.
func (o *Outbox) outlast(ctx context.Context, since time.Time) bool {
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
