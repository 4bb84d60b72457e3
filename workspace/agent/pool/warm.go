package pool

import (
	"slices"
	"time"
)

// Check records in Problems if the target's program cannot be found. It starts nothing.
func (p *Pool) Check(target Target) {
	if _, err := p.commands.resolve(target); err != nil {
		p.note(target, err)
	}
}

// Warm starts the targets' agents, unless they run, and does not wait. They start one
// after the other, so that the first is ready soon and a message finds a free processor.
func (p *Pool) Warm(targets []Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.toWarm = append(p.toWarm, targets...); !p.warming {
		p.warming = true
		go p.warmAll()
	}
}

func (p *Pool) warmAll() {
	for target, ok := p.nextToWarm(); ok; target, ok = p.nextToWarm() {
		if proc, err := p.enlist(target); err == nil {
			p.unuse(proc)
			<-proc.ready
		}
	}
}

func (p *Pool) nextToWarm() (target Target, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warming = len(p.toWarm) > 0 && !p.closed; p.warming {
		target, p.toWarm = p.toWarm[0], p.toWarm[1:]
	}
	return target, p.warming
}

// trimIdle stops the idle processes past MaxIdle, the longest idle first. It spares one
// that was used within ShortIdle, or busy workspaces would keep stopping each other's.
func (p *Pool) trimIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var idle []*process
	for _, proc := range p.current {
		if proc.users == 0 && proc.keepForLocked() == p.config.Idle {
			idle = append(idle, proc)
		}
	}
	slices.SortFunc(idle, func(a, b *process) int { return b.used.Compare(a.used) })
	for _, proc := range idle[min(len(idle), p.config.MaxIdle):] {
		if time.Since(proc.used) >= p.config.ShortIdle {
			proc.stopLocked()
		}
	}
}
