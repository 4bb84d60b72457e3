package slack

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxNames = 4096
	// lookupTimeout lets two look-ups fit in the three seconds that an acknowledgement has.
	lookupTimeout = time.Second
	nameLife      = 6 * time.Hour
	failureLife   = time.Minute
)

// names looks up people and channels, which events give only by ID. A name is
// only for show, so a failure gives "". Only Receive uses it.
type names struct {
	api   *api
	log   *slog.Logger
	known map[string]name
}

type name struct {
	text    string
	expires time.Time
}

func (n *names) user(ctx context.Context, id chat.UserID) string {
	return n.find(ctx, "users.info", "user", string(id))
}

func (n *names) channel(ctx context.Context, id string) string {
	return n.find(ctx, "conversations.info", "channel", id)
}

func (n *names) find(ctx context.Context, method, argument, id string) string {
	if known := n.known[id]; id == "" || time.Now().Before(known.expires) || ctx.Err() != nil {
		return known.text
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var found struct {
		User, Channel struct {
			Name     string `json:"name"`
			RealName string `json:"real_name"`
		}
	}
	life := nameLife
	if err := n.api.call(ctx, method, url.Values{argument: {id}}, &found); err != nil {
		n.log.Debug("a name was not found", "id", id, "error", err)
		life = failureLife
	}
	if len(n.known) >= maxNames {
		clear(n.known)
	}
	n.known[id] = name{cmp.Or(found.User.RealName, found.User.Name, found.Channel.Name), time.Now().Add(life)}
	return n.known[id].text
}
