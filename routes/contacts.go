package routes

import (
	"net/http"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
)

const (
	defaultFreshSeconds = 7 * 24 * 60 * 60
	maxFreshSeconds     = 365 * 24 * 60 * 60
)

// contacts lists who a workspace's channels have heard from.
type contacts struct{ fleet *manager.Manager }

func (c contacts) mount(r router) { r.scoped("GET /channel/observed-contacts", c.list) }

func (c contacts) list(w http.ResponseWriter, r *http.Request, root string) error {
	seconds := defaultFreshSeconds
	if given, ok := r.URL.Query()["freshWithinSeconds"]; ok {
		var err error
		if seconds, err = strconv.Atoi(given[0]); err != nil || len(given) > 1 || seconds < 1 || seconds > maxFreshSeconds {
			return api.Errorf(api.CodeInvalidFreshness, "freshWithinSeconds must be one whole number from 1 to %d", maxFreshSeconds)
		}
	}
	return replyWith(w)(recordsOf(c.fleet, root, nil).Contacts(r.Context(), time.Duration(seconds)*time.Second))
}
