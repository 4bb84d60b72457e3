package workspace

import "slices"

// Roots lists the registered workspaces, whose settings a sandbox protects.
func (r *Registry) Roots() []string {
	roots := make([]string, len(r.workspaces))
	for i, w := range r.workspaces {
		roots[i] = w.Root
	}
	return roots
}

// Sandboxed reports whether any channel's agent is to run in a sandbox.
func (s *Snapshot) Sandboxed() bool {
	return slices.ContainsFunc(s.channels, func(c Channel) bool { return c.Agent.Sandbox.On() })
}
