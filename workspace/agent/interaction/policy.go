package interaction

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// Policy is what one turn's approval mode decides without asking.
type Policy struct {
	Mode config.ApprovalMode
	// ReadOnly refuses every change, whatever the mode.
	ReadOnly bool
	Home     home.Home
	// Dir is the canonical folder in which auto-edit allows edits.
	Dir string
	// PermissionsOnly is for a client that knows no other kind of interaction.
	PermissionsOnly bool
}

// decide returns a permission's choice, or "" if a person has to make it.
func (p Policy) decide(tool acp.Tool) string {
	switch {
	case (p.ReadOnly || p.Mode == config.ApprovalPlan) && changes(tool):
		return bridge.Deny
	case p.Mode == config.ApprovalYolo, p.Mode == config.ApprovalAutoEdit && p.editsInside(tool):
		return bridge.Allow
	}
	return ""
}

// changes is true of every tool that is not known to be harmless.
func changes(tool acp.Tool) bool {
	return tool.Command != "" || !slices.Contains([]string{"read", "search", "think", "fetch"}, tool.Kind)
}

func (p Policy) editsInside(tool acp.Tool) bool {
	if tool.Kind != "edit" || tool.Command != "" || len(tool.Paths) == 0 || len(p.unexplained(tool)) > 0 {
		return false
	}
	return !slices.ContainsFunc(tool.Paths, func(path string) bool {
		_, err := confine.Resolve(p.Home, p.Dir, path)
		// An agent may read a relative name as the home folder, a variable or a URL.
		return err != nil || !filepath.IsAbs(path) && strings.ContainsAny(path, "~$:")
	})
}
