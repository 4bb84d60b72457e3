package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxRoster = 10_000

// roster binds each login to the first account that mentions the bot under it. So
// settings can list logins, although a login that is given up is free for anyone.
type roster struct {
	state  chat.State
	key    string
	logins map[int64]string
}

func loadRoster(ctx context.Context, state chat.State, site string) (*roster, error) {
	r := &roster{state: state, key: "logins " + site, logins: map[int64]string{}}
	stored, err := state.Get(ctx, r.key)
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &r.logins)
	}
	if err != nil {
		return nil, fmt.Errorf("read the known logins: %w", err)
	}
	return r, nil
}

// sender gives an account the ID that it had first. A later holder of a known
// login gets "login#number", as does everyone new once the roster is full.
func (r *roster) sender(ctx context.Context, user User) (chat.Sender, error) {
	sender := chat.Sender{ID: chat.UserID(user.Login), Name: user.Login, Bot: user.Bot}
	if first, ok := r.logins[user.ID]; ok {
		sender.ID = chat.UserID(first)
		return sender, nil
	}
	taken := slices.ContainsFunc(slices.Collect(maps.Values(r.logins)), func(login string) bool { return strings.EqualFold(login, user.Login) })
	if taken || len(r.logins) >= maxRoster {
		sender.ID = chat.UserID(fmt.Sprintf("%s#%d", user.Login, user.ID))
		return sender, nil
	}
	r.logins[user.ID] = user.Login
	return sender, r.save(ctx)
}

func (r *roster) save(ctx context.Context) error {
	return r.state.Put(ctx, r.key, wire.Encode(r.logins))
}
