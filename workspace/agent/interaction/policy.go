// Package interaction answers an agent's permission requests: by policy where the
// approval mode allows, and otherwise by asking.
package interaction

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// Policy is the rules for one turn.
type Policy struct {
	Mode config.ApprovalMode
	// ReadOnly refuses every change, whatever the mode.
	ReadOnly bool
	Home     home.Home
	// Dir is the canonical folder in which auto-edit allows edits.
	Dir string
}

type ruling int

const (
	ask ruling = iota
	allow
	refuse
)

func (p Policy) rule(tool acp.Tool) ruling {
	switch {
	case (p.ReadOnly || p.Mode == config.ApprovalPlan) && changes(tool):
		return refuse
	case p.Mode == config.ApprovalYolo, p.Mode == config.ApprovalAutoEdit && p.editsInside(tool):
		return allow
	}
	return ask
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

// AgentMode chooses from the modes that a session offers. It is the one in which
// the agent asks, so that the policy sees every request, unless the policy is to
// leave decisions to the agent. Empty means the mode that the session began in.
func (p Policy) AgentMode(modes acp.Menu) string {
	if p.Mode == config.ApprovalAuto && !p.ReadOnly {
		return modeByID(modes, "auto")
	}
	return askingMode(modes)
}

func askingMode(modes acp.Menu) string {
	for _, name := range []string{"default", "approve", "manual", "read-only", "untrusted", "ask", "build", "agent"} {
		if id := modeByID(modes, name); id != "" {
			return id
		}
	}
	cautious := slices.DeleteFunc(modes.IDs(), func(id string) bool {
		return containsAny(id, "auto", "yolo", "bypass", "accept", "full", "dontask", "danger", "allow")
	})
	if len(cautious) == 0 {
		return ""
	}
	working := slices.IndexFunc(cautious, func(id string) bool { return !containsAny(id, "plan") })
	return cautious[max(working, 0)]
}

// Request is a permission request.
type Request struct {
	// ID is six lower-case letters and digits.
	ID   string
	Tool acp.Tool
	// Detail is all that would be done, for whoever decides.
	Detail string
	// Raw is the request as the agent made it.
	Raw acp.Permission
	// Modes are those of the session.
	Modes acp.Menu
}

// option returns the agent's option for allowing or refusing this once, or else the
// zero Option. It never picks "always": agents widen that to similar commands, and
// share it among their sessions.
func (r Request) option(allow bool) acp.Option {
	for _, option := range r.Raw.Options {
		if allow && option.Kind == acp.AllowOnce && !r.switchesMode(option) || !allow && option.Kind == acp.RejectOnce {
			return option
		}
	}
	return acp.Option{}
}

// switchesMode recognises an approval after which the agent would stop asking.
func (r Request) switchesMode(option acp.Option) bool {
	return option.ID != r.Modes.Current && (slices.Contains(r.Modes.IDs(), option.ID) || containsAny(option.ID, "switch", "restore", "bypass"))
}

func containsAny(id string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(id), word) })
}

// modeByID ignores display names, since an agent may call any mode "Default". An
// ID that is a URL counts by its fragment.
func modeByID(modes acp.Menu, want string) string {
	for _, id := range modes.IDs() {
		if strings.EqualFold(id[strings.LastIndexByte(id, '#')+1:], want) {
			return id
		}
	}
	return ""
}
