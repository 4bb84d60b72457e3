// Package approval answers an agent's permission requests: by policy where the
// approval mode allows, and otherwise by asking.
package approval

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/acp"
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
	if tool.Kind != "edit" || tool.Command != "" || len(tool.Paths) == 0 {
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
		auto, _ := modes.Find("auto")
		return auto
	}
	return askingMode(modes)
}

func askingMode(modes acp.Menu) string {
	for _, name := range []string{"default", "approve", "manual", "read-only", "untrusted", "ask", "build", "agent"} {
		if id, ok := modes.Find(name); ok {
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
	// Raw is the request as the agent made it.
	Raw acp.Permission
	// Modes are those of the session.
	Modes acp.Menu
}

// Detail is what is to be approved: the exact command, the files, or for any
// other tool all of its arguments.
func (r Request) Detail() string {
	files := strings.Join(r.Tool.Paths, "\n")
	if slices.Contains([]string{"read", "edit", "delete", "move"}, r.Tool.Kind) {
		return cmp.Or(r.Tool.Command, files, r.Tool.Input)
	}
	return cmp.Or(r.Tool.Command, r.Tool.Input, files)
}

// Remembers reports whether an approval can be given for good.
func (r Request) Remembers() bool { return r.option(acp.AllowAlways) != acp.Option{} }

// option returns an option of the first kind that has one, or the zero Option.
func (r Request) option(kinds ...acp.OptionKind) acp.Option {
	for _, kind := range kinds {
		for _, option := range r.Raw.Options {
			if option.Kind == kind && !r.switchesMode(option) {
				return option
			}
		}
	}
	return acp.Option{}
}

// switchesMode recognises an approval after which the agent would stop asking.
// For an edit, that is what "always" means to agents: all edits, anywhere.
func (r Request) switchesMode(option acp.Option) bool {
	if !option.Allows() || option.ID == r.Modes.Current {
		return false
	}
	return slices.Contains(r.Modes.IDs(), option.ID) || containsAny(option.ID, "switch", "restore", "bypass") ||
		option.Kind == acp.AllowAlways && (r.Tool.Kind == "edit" || r.Tool.Kind == "switch_mode")
}

func containsAny(id string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(id), word) })
}
