package client

import (
	"context"

	"github.com/chanfleet/chanfleet/routes/api"
)

const restartPath = "/daemon/restart"

// Restart has the daemon run the installed version once its turns have ended. It
// returns when that version has passed its check; RestartState follows the rest.
func (c *Client) Restart(ctx context.Context, request api.RestartRequest) (api.Restart, error) {
	return call[api.Restart](ctx, c, post(restartPath, request))
}

// RestartState says how a restart is going, and whether another version is installed.
func (c *Client) RestartState(ctx context.Context) (api.Restart, error) {
	return call[api.Restart](ctx, c, get(restartPath))
}

// CallOffRestart gives up a restart that waits for turns.
func (c *Client) CallOffRestart(ctx context.Context) error {
	return c.do(ctx, remove(restartPath, nil))
}

// CheckAgent has the daemon start a channel's agent in its own environment, to see
// whether it is logged in. Nothing is prompted.
func (c *Client) CheckAgent(ctx context.Context, channel string) (api.AgentCheck, error) {
	return call[api.AgentCheck](ctx, c, post("/daemon/agent-check", api.AgentCheckRequest{Channel: channel}))
}
