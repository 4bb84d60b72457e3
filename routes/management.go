package routes

import (
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

func checkName(name string) error {
	if err := settings.CheckName(name); err != nil {
		return api.Errorf(api.CodeInvalidInstanceName, "%v", err)
	}
	return nil
}

func noInstance(root, name string) error {
	return api.Errorf(api.CodeInstanceNotFound, "the workspace %s has no channel named %q; see `channel list`", root, name)
}
