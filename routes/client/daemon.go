package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const controlPath = "/workspace/channel"

// Health returns nil if the daemon answers.
func (c *Client) Health(ctx context.Context) error { return c.do(ctx, get("/health")) }

// Capabilities lists the daemon's features, limits and workspaces.
func (c *Client) Capabilities(ctx context.Context) (api.Capabilities, error) {
	return call[api.Capabilities](ctx, c, get("/capabilities"))
}

// Status lists what needs an operator's attention.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return call[api.Status](ctx, c, get("/daemon/status"))
}

// State returns the fleet, with the queues of the workers that answer in time.
func (c *Client) State(ctx context.Context) (api.State, error) {
	return call[api.State](ctx, c, get(controlPath+"?queues=true"))
}

// Set makes a selection the one that runs. On failure the old one still does.
func (c *Client) Set(ctx context.Context, selection api.Selection) (api.SetResult, error) {
	var result api.SetResult
	status, err := c.exchange(ctx, put(controlPath, api.SetRequest{Selection: selection}), &result)
	result.Created = status == http.StatusCreated
	return result, err
}

// Stop ends every worker.
func (c *Client) Stop(ctx context.Context) (api.StopResult, error) {
	return call[api.StopResult](ctx, c, remove(controlPath, nil))
}

// Reload rereads the settings and replaces every worker.
func (c *Client) Reload(ctx context.Context) (api.ReloadResult, error) {
	return call[api.ReloadResult](ctx, c, post(controlPath+"/reload", nil))
}

// Channels lists the channels of all settings files.
func (c *Client) Channels(ctx context.Context) (api.ConfiguredChannels, error) {
	return call[api.ConfiguredChannels](ctx, c, get("/daemon/channels"))
}

// Turns lists the chat turns that are running.
func (c *Client) Turns(ctx context.Context) ([]api.Turn, error) {
	list, err := call[api.Turns](ctx, c, get("/daemon/turns"))
	return list.Turns, err
}

// StopTurn cancels a running chat turn.
func (c *Client) StopTurn(ctx context.Context, channel, id string) error {
	return c.do(ctx, post("/daemon/turns/"+url.PathEscape(channel)+"/"+url.PathEscape(id)+"/stop", nil))
}

// LoginLink returns an address that logs one browser in to the console, once.
func (c *Client) LoginLink(ctx context.Context) (string, error) {
	code, err := call[api.LoginCode](ctx, c, post("/auth/code", nil))
	if err != nil {
		return "", err
	}
	return c.base + code.Path, nil
}

// States yields the fleet now and after each change, until the daemon stops.
func (c *Client) States(ctx context.Context) iter.Seq2[api.State, error] {
	return stream[api.State](ctx, c, get("/daemon/events/state"))
}

// Lifecycle yields the lifecycle events of every channel from now on, until the
// daemon stops or drops a reader that is too slow.
func (c *Client) Lifecycle(ctx context.Context) iter.Seq2[chat.Event, error] {
	return stream[chat.Event](ctx, c, get("/daemon/events/lifecycle"))
}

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
