package control

import (
	"context"

	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/render"
)

// Off returns stand-ins for the commands of a feature that a setting leaves off. Without
// them the commands would go to the agent, which does not know them.
func Off(setting string, commands []command.Spec) []command.Spec {
	rows := make([]command.Spec, len(commands))
	for i, spec := range commands {
		rows[i] = command.Spec{Name: spec.Name, Aliases: spec.Aliases, Help: spec.Help, Hidden: true, Run: func(_ context.Context, call command.Call) (command.Reply, error) {
			return call.Say("/%s is off in this channel. The setting %s turns it on.", spec.Name, render.Span(setting))
		}}
	}
	return rows
}
