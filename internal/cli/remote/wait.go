package remote

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/routes/client"
)

// LookEvery spaces the questions to a daemon that is on its way somewhere.
const LookEvery = 200 * time.Millisecond

// AwaitQuiet waits for a moment in which no turn runs, and tells each new count.
func AwaitQuiet(ctx context.Context, daemon *client.Client, tell func(turns int)) error {
	for told := 0; ; {
		turns, err := daemon.Turns(ctx)
		if err != nil || len(turns) == 0 {
			return err
		}
		if len(turns) != told {
			told = len(turns)
			tell(told)
		}
		if !routines.Sleep(ctx, LookEvery) {
			return context.Cause(ctx)
		}
	}
}
