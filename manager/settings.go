package manager

import (
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
)

// Group is all that one worker runs on.
type Group struct {
	Root     string
	Primary  bool
	Channels []config.Channel
	Env      []string
}

// Settings is where groups come from. It is called only in the lane.
type Settings interface {
	// Reread reads the files again. explicit lets waiting edits in.
	Reread(explicit bool)
	// Resolve groups a selection by owning workspace, on the files as last read.
	Resolve(api.Selection) ([]Group, error)
	// Startup returns the selection to restore at boot, if there is one.
	Startup() *api.Selection
	Waiting() []api.WaitingEdit
	Files() []string
	WorkerEnv(root string) []string
}

func channelsOf(groups []Group) []config.Channel {
	var channels []config.Channel
	for _, group := range groups {
		channels = append(channels, group.Channels...)
	}
	return channels
}

func namesOf(channels []config.Channel) []string {
	names := make([]string, len(channels))
	for i := range channels {
		names[i] = channels[i].Name
	}
	return names
}

func hasChannel(group Group, name string) bool { return slices.Contains(namesOf(group.Channels), name) }
