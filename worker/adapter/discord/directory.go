package discord

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxRemembered = 4096

// directory looks up what a message does not say about its server. It cannot
// learn from the gateway, which describes servers only when a session begins.
// Only Receive uses it.
type directory struct {
	api    *api
	places map[string]place  // by channel or thread
	roles  map[string]string // the bot's own role, by server
}

type place struct {
	channel chat.ID
	thread  chat.ThreadID
	name    string
}

func newDirectory(api *api) *directory {
	return &directory{api: api, places: map[string]place{}, roles: map[string]string{}}
}

func (d *directory) forget() {
	clear(d.places)
	clear(d.roles)
}

// get fails with wire.ErrUnreadable if asking again would not help.
func (d *directory) get(ctx context.Context, path string, out any) error {
	if len(d.places)+len(d.roles) >= maxRemembered {
		d.forget()
	}
	err := d.api.call(ctx, http.MethodGet, path, nil, out)
	if wire.Is(err, chat.Refused) {
		return fmt.Errorf("%w: %w", wire.ErrUnreadable, err)
	}
	return err
}

// place never guesses: a thread taken for a channel would escape its parent's settings.
func (d *directory) place(ctx context.Context, id string) (place, error) {
	if known, ok := d.places[id]; ok {
		return known, nil
	}
	var channel struct {
		Type   int    `json:"type"`
		Name   string `json:"name"`
		Parent string `json:"parent_id"`
	}
	if err := d.get(ctx, "/channels/"+url.PathEscape(id), &channel); err != nil {
		return place{}, err
	}
	found := place{channel: chat.ID(id), name: "#" + channel.Name}
	// These are the kinds of thread. Any other channel's parent is a category.
	if slices.Contains([]int{10, 11, 12}, channel.Type) {
		found = place{channel: chat.ID(channel.Parent), thread: chat.ThreadID(id)}
		found.name = d.places[channel.Parent].name
	}
	d.places[id] = found
	return found, nil
}

// role returns the role that a server made for the bot, or "". It has the bot's
// name, so people often mention it by mistake.
func (d *directory) role(ctx context.Context, guild string, bot chat.UserID) (string, error) {
	if known, ok := d.roles[guild]; ok {
		return known, nil
	}
	var roles []struct {
		ID   string `json:"id"`
		Tags struct {
			Bot chat.UserID `json:"bot_id"`
		} `json:"tags"`
	}
	if err := d.get(ctx, "/guilds/"+url.PathEscape(guild)+"/roles", &roles); err != nil {
		return "", err
	}
	d.roles[guild] = ""
	for _, role := range roles {
		if role.Tags.Bot == bot {
			d.roles[guild] = role.ID
		}
	}
	return d.roles[guild], nil
}
