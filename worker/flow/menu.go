package flow

import (
	"context"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
)

// menuPublisher returns the job that lists the commands in the platform's own menu. All
// see that menu, so it leaves out the operators' commands.
func menuPublisher(c Config, table command.Table) func(context.Context) {
	return func(ctx context.Context) {
		menu, ok := c.Adapter.(chat.Menu)
		if !ok {
			return
		}
		var commands []chat.Command
		for _, s := range table {
			if !s.Operators && !s.Hidden {
				commands = append(commands, chat.Command{Name: s.Name, Args: s.Args, Help: c.Env.Of(s.Help)})
			}
		}
		select {
		case <-c.Connected:
		case <-ctx.Done():
			return
		}
		if err := menu.SetMenu(ctx, commands); err != nil && ctx.Err() == nil {
			c.Env.Log.Info("the command menu was not updated", "error", err)
		}
	}
}
