package routes

import (
	"net/http"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

// control serves the selection.
type control struct{ fleet *manager.Manager }

func (c control) mount(r router) {
	r.handle("GET /workspace/channel", c.get)
	r.handle("PUT /workspace/channel", c.set)
	r.handle("DELETE /workspace/channel", c.stop)
	r.handle("POST /workspace/channel/reload", c.reload)
}

func (c control) get(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Get("queues") == "true" {
		return reply(w, http.StatusOK, stateWithQueues(r.Context(), c.fleet))
	}
	return reply(w, http.StatusOK, c.fleet.State())
}

func (c control) set(w http.ResponseWriter, r *http.Request) error {
	format := body.Format{Code: api.CodeInvalidSelection, Example: `{"selection":{"mode":"names","names":["ops"]}}`}
	var request api.SetRequest
	if err := format.Read(w, r, &request); err != nil {
		return err
	}
	if request.Selection.Mode == "" {
		return format.Refuse(`"selection.mode" is missing`)
	}
	result, err := c.fleet.Set(r.Context(), request.Selection)
	if err != nil {
		return err
	}
	if result.Created {
		return reply(w, http.StatusCreated, result)
	}
	return reply(w, http.StatusOK, result)
}

func (c control) stop(w http.ResponseWriter, r *http.Request) error {
	if err := readNothing(w, r); err != nil {
		return err
	}
	return replyWith(w)(c.fleet.Stop(r.Context()))
}

func (c control) reload(w http.ResponseWriter, r *http.Request) error {
	if err := readNothing(w, r); err != nil {
		return err
	}
	return replyWith(w)(c.fleet.Reload(r.Context()))
}

// readNothing is for a change that takes no body. A caller who sends one means
// something narrower, such as stopping one channel, and must not get the whole.
func readNothing(w http.ResponseWriter, r *http.Request) error {
	return body.Format{Code: api.CodeInvalidRequest, Example: "{}, or no body", Strict: true}.Read(w, r, &struct{}{})
}
