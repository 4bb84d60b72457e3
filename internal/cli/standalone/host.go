package standalone

import (
	"context"
	"errors"
	"strings"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/worker"
)

// host judges the worker's start, as serve does.
type host struct {
	worker.QuietHost
	Service
	// failures are the first attempts to connect that failed.
	failures []string
}

func (h *host) Connected(_ context.Context, channel string, failure error) {
	if failure != nil {
		h.failures = append(h.failures, channel+": "+h.Secrets.Bounded(failure.Error(), ipc.MaxErrorLength))
	}
}

// Ready goes on with some of the channels; the others keep trying.
func (h *host) Ready() error {
	if len(h.failures) == len(h.Group.Channels) {
		return errors.New("no channel could connect; `channel doctor` helps to find the cause\n" + strings.Join(h.failures, "\n"))
	}
	for _, failure := range h.failures {
		h.Log.Warn("a channel is not connected, and keeps trying", "error", failure)
	}
	h.Log.Info("running; Ctrl-C or `channel stop` ends it", "channels", strings.Join(h.Group.Names(), ","), "workspace", h.Group.Workspace.Root)
	return nil
}
