package turn

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// recheckEvery bounds how long a turn outlasts a revocation by another process.
const recheckEvery = time.Second

// admitted cancels the turn, and reports false, once its sender has lost access.
func (r *run) admitted() bool {
	if admission, err := r.hooks.Admit(r.turn.Request); err == nil && admission.Refusal != "" && !r.revoked.Swap(true) {
		r.env.Trace(&r.turn.Message, trail.Refused, admission.Refusal)
		r.turn.Cancel(agentpb.CancelReason_CANCEL_REASON_REVOKED)
	}
	return !r.revoked.Load()
}

// watchAccess goes on until the agent is done with the turn.
func (r *run) watchAccess(context.Context) {
	for routines.Sleep(r.turn.ctx, recheckEvery) {
		r.admitted()
	}
}
