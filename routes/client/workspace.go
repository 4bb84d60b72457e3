package client

import (
	"context"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
)

// Workspace has the calls that concern one workspace.
type Workspace struct {
	client *Client
	path   string
}

// Workspace picks a workspace by its ID or its path; "" is the primary one.
func (c *Client) Workspace(idOrPath string) Workspace {
	if idOrPath == "" {
		return Workspace{client: c, path: "/workspace"}
	}
	return Workspace{client: c, path: "/workspaces/" + url.PathEscape(idOrPath)}
}

// Notify sends Markdown to a chat, with no turn.
func (w Workspace) Notify(ctx context.Context, target api.DeliveryTarget, text string) (api.Notified, error) {
	notification := api.Notification{Text: text, Delivery: api.Delivery{Kind: api.DeliveryChannel, Target: target}}
	return call[api.Notified](ctx, w.client, post(w.path+"/notify", notification))
}

// Contacts lists the admitted senders and groups seen within the given time.
func (w Workspace) Contacts(ctx context.Context, within time.Duration) (api.Contacts, error) {
	seconds := strconv.Itoa(int(within / time.Second))
	return call[api.Contacts](ctx, w.client, get(w.path+"/channel/observed-contacts?freshWithinSeconds="+seconds))
}

// Outbox lists the replies that are not yet delivered.
func (w Workspace) Outbox(ctx context.Context) ([]api.Reply, error) {
	outbox, err := call[api.Outbox](ctx, w.client, get(w.path+"/channel/outbox"))
	return outbox.Replies, err
}

// RetryReply has an undelivered reply tried again.
func (w Workspace) RetryReply(ctx context.Context, id int64) error {
	return w.client.do(ctx, post(w.replyPath(id)+"/retry", nil))
}

// DropReply gives up an undelivered reply.
func (w Workspace) DropReply(ctx context.Context, id int64) error {
	return w.client.do(ctx, remove(w.replyPath(id), nil))
}

func (w Workspace) replyPath(id int64) string {
	return w.path + "/channel/outbox/" + strconv.FormatInt(id, 10)
}

// ChannelTypes describes the settings of each kind of channel.
func (w Workspace) ChannelTypes(ctx context.Context) ([]api.ChannelType, error) {
	return call[[]api.ChannelType](ctx, w.client, get(w.path+"/channel-types"))
}

// Channels lists the channels in the workspace's settings file.
func (w Workspace) Channels(ctx context.Context) (api.Instances, error) {
	return call[api.Instances](ctx, w.client, get(w.path+"/channels"))
}

// Channel has the calls that concern one channel.
type Channel struct {
	client *Client
	path   string
}

// Channel picks one of the workspace's channels.
func (w Workspace) Channel(name string) Channel {
	return Channel{client: w.client, path: w.path + "/channels/" + url.PathEscape(name)}
}

// Save creates or replaces the channel's settings.
func (c Channel) Save(ctx context.Context, upsert api.Upsert) (api.Mutation, error) {
	return call[api.Mutation](ctx, c.client, put(c.path, upsert))
}

// Delete stops the channel and removes its settings.
func (c Channel) Delete(ctx context.Context, revision string) (api.Mutation, error) {
	return call[api.Mutation](ctx, c.client, remove(c.path, api.Removal{ExpectedRevision: revision}))
}

// SetStartup says whether the channel starts with the daemon.
func (c Channel) SetStartup(ctx context.Context, revision string, enabled bool) (api.Mutation, error) {
	return call[api.Mutation](ctx, c.client, put(c.path+"/startup", api.Startup{ExpectedRevision: revision, Enabled: &enabled}))
}

// Start adds the channel to the selection.
func (c Channel) Start(ctx context.Context) (api.Mutation, error) {
	return call[api.Mutation](ctx, c.client, post(c.path+"/start", nil))
}

// Stop takes the channel out of the selection.
func (c Channel) Stop(ctx context.Context) (api.Mutation, error) {
	return call[api.Mutation](ctx, c.client, post(c.path+"/stop", nil))
}

// Restart replaces the channel's worker.
func (c Channel) Restart(ctx context.Context) (api.Mutation, error) {
	return call[api.Mutation](ctx, c.client, post(c.path+"/restart", nil))
}

// PairingRequests lists who waits to be let in.
func (c Channel) PairingRequests(ctx context.Context) ([]api.PairingRequest, error) {
	list, err := call[api.PairingRequests](ctx, c.client, get(c.path+"/pairing-requests"))
	return list.Requests, err
}

// ApprovePairing lets in whoever was given the code.
func (c Channel) ApprovePairing(ctx context.Context, code string) (api.PairingApproved, error) {
	return call[api.PairingApproved](ctx, c.client, post(c.path+"/pairing-requests/approve", api.PairingCode{Code: code}))
}

// PairingApprovals lists who was let in by pairing.
func (c Channel) PairingApprovals(ctx context.Context) (api.PairingApprovals, error) {
	return call[api.PairingApprovals](ctx, c.client, get(c.path+"/pairing-approvals"))
}

// RevokePairing takes an approval back.
func (c Channel) RevokePairing(ctx context.Context, revocation api.PairingRevocation) (api.PairingRevoked, error) {
	return call[api.PairingRevoked](ctx, c.client, remove(c.path+"/pairing-approvals", revocation))
}

// Audit lists the newest entries of the record that match.
func (w Workspace) Audit(ctx context.Context, q api.AuditQuery) ([]api.AuditEntry, error) {
	query := url.Values{"channel": {q.Channel}, "sender": {q.Sender}, "kind": {q.Kind}, "search": {q.Search}, "before": number(q.Before), "limit": number(q.Limit)}
	if !q.Since.IsZero() {
		query.Set("since", q.Since.Format(time.RFC3339Nano))
	}
	audit, err := call[api.Audit](ctx, w.client, get(w.path+"/channel/audit?"+given(query)))
	return audit.Entries, err
}

// Usage lists turns, tokens and cost by day, channel and person.
func (w Workspace) Usage(ctx context.Context, q api.UsageQuery) ([]api.UsageRow, error) {
	query := url.Values{"channel": {q.Channel}, "sender": {q.Sender}, "days": number(q.Days)}
	usage, err := call[api.Usage](ctx, w.client, get(w.path+"/channel/usage?"+given(query)))
	return usage.Rows, err
}

// DenyPairing turns away whoever was given the code.
func (c Channel) DenyPairing(ctx context.Context, code string) (api.PairingDenied, error) {
	return call[api.PairingDenied](ctx, c.client, post(c.path+"/pairing-requests/deny", api.PairingCode{Code: code}))
}

func number[N int | int64](n N) []string {
	if n == 0 {
		return []string{""}
	}
	return []string{strconv.FormatInt(int64(n), 10)}
}

func given(query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return query.Encode()
}
