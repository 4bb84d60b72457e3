package routes

import (
	"net/http"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
	"github.com/chanfleet/chanfleet/routes/metrics"
)

// gauges serves the metrics, with the fleet as it is at the time of the request.
type gauges struct {
	fleet   *manager.Manager
	metrics *metrics.Metrics
}

func (g gauges) mount(r router) { r.handle("GET /metrics", g.serve) }

func (g gauges) serve(w http.ResponseWriter, r *http.Request) error {
	g.metrics.Handler(stateWithQueues(r.Context(), g.fleet), g.fleet.Restarts(), usageToday(r.Context(), g.fleet)).ServeHTTP(sse.WithWriteDeadline(w), r)
	return nil
}
