package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/cli/screen"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
)

const maxTimeout = 24 * time.Hour

// call is one run of a command that may talk to a daemon.
type call struct {
	*screen.Screen
	url, token string
	timeoutMs  int64
	json       bool
	// address is set by daemon.
	address remote.Address
}

// remoteCommand gives cmd the flags for reaching a daemon, and runs it within their timeout.
func remoteCommand(s *screen.Screen, cmd *cobra.Command, run func(ctx context.Context, c *call, args []string) error) *cobra.Command {
	c := &call{Screen: s}
	cmd.Flags().StringVar(&c.url, "daemon-url", "", "the daemon's `address` (default: the one on this home)")
	cmd.Flags().StringVar(&c.token, "token", "", "its `token` (default: $CHANFLEET_TOKEN, or the home's)")
	cmd.Flags().Int64Var(&c.timeoutMs, "timeout", 120_000, "give up after this many `ms`")
	jsonFlag(cmd, &c.json)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.Secrets.Add(c.token)
		if c.timeoutMs < 1 || c.timeoutMs > maxTimeout.Milliseconds() {
			return fmt.Errorf("--timeout is %d: give 1 to %d milliseconds", c.timeoutMs, maxTimeout.Milliseconds())
		}
		if cmd.Flags().Changed("daemon-url") && c.url == "" {
			return errors.New("--daemon-url is empty: give an address, or leave the flag out for this home's daemon")
		}
		late := fmt.Errorf("%d ms have passed: raise --timeout; what was asked for may still happen", c.timeoutMs)
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), time.Duration(c.timeoutMs)*time.Millisecond, late)
		defer cancel()
		return c.explain(run(ctx, c, args))
	}
	return cmd
}

// daemon fails with remote.ErrNoDaemon if there is none.
func (c *call) daemon(search remote.Search) (_ *client.Client, err error) {
	if c.address, err = remote.Find(c.url, c.token, search); err != nil {
		return nil, err
	}
	c.Secrets.Add(c.address.Token)
	return c.address.Client()
}

// needDaemon is daemon for a command that cannot do without.
func (c *call) needDaemon(search remote.Search) (*client.Client, error) {
	daemon, err := c.daemon(search)
	if errors.Is(err, remote.ErrNoDaemon) {
		if setup, _ := open(c.Screen, ""); setup != nil && setup.Standalone() {
			return nil, fmt.Errorf("this needs serve, and `channel start` (pid %d) runs the channels: run `channel stop`, then `serve`", setup.Service.PID)
		}
	}
	return daemon, err
}

// explain adds what a refusal holds beside its message, and the remedy for this end.
func (c *call) explain(err error) error {
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case errors.Is(err, client.ErrUnreachable):
		return fmt.Errorf("%w\nCheck that serve is running there, or name it with --daemon-url", err)
	case !refused:
		return err
	case c.json:
		err = errors.Join(err, c.JSON(refusal))
	}
	if refusal.Status == http.StatusUnauthorized {
		return fmt.Errorf("%w\nGive the token that serve runs with, in CHANFLEET_TOKEN or --token", err)
	}
	for _, failure := range refusal.StartupFailures {
		err = fmt.Errorf("%w\n%s: %s", err, failure.Channel, failure.Message)
	}
	if refusal.RollbackError != "" {
		err = fmt.Errorf("%w\nThe earlier channels were not restored: %s", err, refusal.RollbackError)
	}
	return err
}

// print shows value as JSON if that was asked for, and otherwise calls forPeople.
func (c *call) print(value any, forPeople func()) error {
	if c.json {
		return c.JSON(value)
	}
	forPeople()
	return nil
}

// workspaceOf returns the workspace in which a daemon runs a channel, or else its primary.
func workspaceOf(ctx context.Context, daemon *client.Client, channel string) (client.Workspace, error) {
	state, err := daemon.State(ctx)
	for _, worker := range state.Workers {
		if slices.Contains(worker.RequestedChannels, channel) {
			return daemon.Workspace(worker.WorkspaceID), nil
		}
	}
	return daemon.Workspace(""), err
}
