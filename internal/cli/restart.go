package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
)

func restartCommand(s *screen.Screen) *cobra.Command {
	var request api.RestartRequest
	var noWait, callOff bool
	cmd := &cobra.Command{
		Use: "restart", Short: "Run the installed version of serve, once the running turns have ended",
		Long: `Checks the installed version, lets the running turns finish however long they take, and then
has serve replace itself. Messages that arrive meanwhile are stored, and answered afterwards.
If the new version cannot start, the old one goes on. --timeout bounds each question to the
daemon, and not the wait.`,
		Example: `  make install && channel restart
  channel restart --now        # running turns get 10 seconds
  channel restart --no-wait    # from a turn, which would otherwise wait for itself
  channel restart --cancel`,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&request.Now, "now", false, "give running turns 10 seconds; their chats are then offered /retry")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "return once the restart is accepted")
	cmd.Flags().BoolVar(&callOff, "cancel", false, "call off a restart that waits for turns")
	cmd.MarkFlagsMutuallyExclusive("cancel", "now")
	return remoteCommand(s, cmd, func(ctx context.Context, c *call, _ []string) error {
		daemon, err := c.needDaemon(remote.Anywhere)
		if err != nil {
			return err
		}
		if callOff {
			if err := daemon.CallOffRestart(ctx); err != nil {
				return err
			}
			return c.print(struct{}{}, func() { c.Say("The restart is called off. Waiting messages are answered now.") })
		}
		state, err := daemon.Restart(ctx, request)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusNotFound {
			return errors.New("the running serve is older than this command: stop and start it yourself this once")
		} else if err != nil {
			return err
		}
		if noWait {
			return c.print(state, func() { c.Say("serve restarts once its running turns (%d) have ended.", state.Turns) })
		}
		if state, err = c.followRestart(cmd.Context(), daemon, state); err != nil {
			return err
		}
		return c.print(state, func() {
			c.Say("serve has restarted, and runs version %s.", state.Version)
			if fleet, err := daemon.State(cmd.Context()); err == nil {
				showState(c.Screen, fleet)
			}
		})
	})
}

// followRestart waits until another boot is over, or the restart has been given up.
func (c *call) followRestart(ctx context.Context, daemon *client.Client, state api.Restart) (api.Restart, error) {
	before, told, heard := state.BootID, 0, time.Now()
	patience := time.Duration(c.timeoutMs) * time.Millisecond
	for state.Phase != api.RestartIdle {
		if state.Turns > 0 && state.Turns != told && state.BootID == before && !c.json {
			told = state.Turns
			c.Say("Waiting for running turns: %d. New messages are stored meanwhile.", told)
		}
		if !routines.Sleep(ctx, remote.LookEvery) {
			return state, errors.New("the restart goes on without this command: `channel restart --cancel` calls it off, and --now ends the wait")
		}
		question, cancel := context.WithTimeout(ctx, patience)
		now, err := daemon.RestartState(question)
		cancel()
		// The socket stays open across a restart, so a refused connection means that serve has ended.
		if err == nil {
			state, heard = now, time.Now()
		} else if errors.Is(err, syscall.ECONNREFUSED) || time.Since(heard) > patience {
			return state, fmt.Errorf("serve did not come back; its log says why: %w", err)
		}
	}
	if state.Error != "" {
		return state, fmt.Errorf("version %s goes on, because the restart did not happen: %s", state.Version, state.Error)
	}
	return state, nil
}
