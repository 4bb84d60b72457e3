package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/restart"
)

// outcome is how serving came to an end.
type outcome struct {
	booted bool
	// next is set if that was for a restart.
	next *restart.Successor
}

// live serves, and then hands the process to another serve if a restart calls for one.
func live(ctx context.Context, o Options, out output) error {
	h, err := home.Locate()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return fmt.Errorf("%w: set %s to a folder that you can write to", err, home.Env)
	}
	process, err := restart.Begin(h, o.Token)
	if err != nil {
		return err
	}
	defer process.Close()
	if o.Token, err = chooseToken(h, process.Token); err != nil {
		return process.FallBack(err)
	}
	out.secrets.Add(o.Token)
	if o.Check {
		return check(ctx, o, h, process, out)
	}

	var end outcome
	err = serve(ctx, o, h, process, out, &end)
	switch {
	case ctx.Err() != nil:
		return err
	case end.next != nil:
		if err != nil {
			out.log.Warn("the stop before the restart was not clean", "error", err)
		}
		return process.Become(end.next)
	case err != nil && !end.booted:
		return process.FallBack(errors.New(out.secrets.String(err.Error())))
	}
	return err
}
