package supervisor

import (
	"fmt"
	"slices"
	"time"
)

// Policy says when a worker that ended by itself is started again.
type Policy struct {
	// Delays has the wait before each restart, so its length is the budget.
	Delays []time.Duration
	// Window is how long an exit counts against the budget.
	Window time.Duration
	// Cooldown is the wait between tries once the budget is spent.
	Cooldown time.Duration
}

// DefaultPolicy restarts at once, then after 1, 5 and 15 seconds, and then every 30.
func DefaultPolicy() Policy {
	return Policy{Delays: []time.Duration{0, time.Second, 5 * time.Second, 15 * time.Second}, Window: 5 * time.Minute, Cooldown: 30 * time.Second}
}

// Decision is what to do about an exit.
type Decision struct {
	// Failed means that the budget is spent. The cause may still pass, so tries go on.
	Failed bool
	After  time.Duration
	// Reason says why it has failed.
	Reason string
	// Exits are those that still count, for the next call of Next.
	Exits []time.Time
}

// Next decides on an exit at now, given the earlier ones.
func (p Policy) Next(earlier []time.Time, now time.Time) Decision {
	exits := slices.DeleteFunc(slices.Clone(earlier), func(exit time.Time) bool { return now.Sub(exit) >= p.Window })
	spent := len(exits)
	exits = append(exits, now)
	if spent >= len(p.Delays) {
		return Decision{Failed: true, After: p.Cooldown, Exits: exits, Reason: fmt.Sprintf("%d restarts in %s did not help", spent, p.Window)}
	}
	return Decision{After: p.Delays[spent], Exits: exits}
}
