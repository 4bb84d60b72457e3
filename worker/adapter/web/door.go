package web

import (
	"context"
	"sync"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// door lets the page's requests in while the adapter receives.
type door struct {
	mu   sync.Mutex
	open *opening
}

// opening lasts for one Receive.
type opening struct {
	inbox    chat.Inbox
	until    context.Context
	visitors sync.WaitGroup
}

// serve holds the door open until ctx is done, and then waits for all to leave.
func (d *door) serve(ctx context.Context, inbox chat.Inbox) {
	open := &opening{inbox: inbox, until: ctx}
	d.set(open)
	inbox.Alive()
	<-ctx.Done()
	d.set(nil)
	open.visitors.Wait()
}

func (d *door) set(open *opening) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open = open
}

// enter returns nil if the door is shut. Otherwise the caller is one of the
// opening's visitors, and must say when it is done.
func (d *door) enter() *opening {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open != nil {
		d.open.visitors.Add(1)
	}
	return d.open
}
