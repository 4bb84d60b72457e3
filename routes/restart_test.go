package routes

import (
	"context"

	"github.com/chanfleet/chanfleet/routes/api"
)

// noRestart stands in for a coordinator, whose exec needs the real program: see test/service.
type noRestart struct{}

func (noRestart) Restart(context.Context, bool) error { return noRestart{}.CallOff() }
func (noRestart) CallOff() error                      { return api.Errorf(api.CodeRestartRefused, "this is no serve") }
func (noRestart) State(context.Context) api.Restart   { return api.Restart{Phase: api.RestartIdle} }
