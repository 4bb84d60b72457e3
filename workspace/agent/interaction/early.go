package interaction

import (
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// inputWait is how long a request waits for its call's input. It then goes on without.
const inputWait = 2 * time.Second

// early is a request that came before its call's input. Until that is known, it can be
// neither shown nor matched against a grant.
type early struct {
	permission
	call  acp.Request
	timer *time.Timer
}

func (p *Pending) holdLocked(request permission, call acp.Request) {
	e := &early{permission: request, call: call}
	e.timer = time.AfterFunc(inputWait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.releaseLocked(e)
	})
	p.early = append(p.early, e)
}

// Update passes on the requests that have waited for this update.
func (p *Pending) Update(u acp.Update) {
	if u.Kind != acp.UpdateToolChange {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range slices.Clone(p.early) {
		if change := acp.ParseTool(u.Raw); change.ID == e.tool.ID && change.Begun {
			e.tool = change.Merge(e.tool)
			p.releaseLocked(e)
		}
	}
}

func (p *Pending) releaseLocked(e *early) {
	if i := slices.Index(p.early, e); i >= 0 {
		e.timer.Stop()
		p.early = slices.Delete(p.early, i, i+1)
		p.admitLocked(e.permission, e.call)
	}
}
