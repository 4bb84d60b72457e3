package manager

import (
	"slices"

	"github.com/chanfleet/chanfleet/workspace"
)

// present is what plan needs to know of a slot.
type present struct {
	group workspace.Group
	// renew asks for a new worker even if the group is the same.
	renew bool
}

// steps takes the fleet from one set of groups to another. Every stop comes before
// any start, because a bot may be moving from one workspace to another.
type steps struct {
	stop  []string // workspace roots
	start []workspace.Group
}

func (s steps) empty() bool { return len(s.stop)+len(s.start) == 0 }

func plan(have []present, want []workspace.Group) (s steps) {
	serves := func(p present, group workspace.Group) bool { return !p.renew && p.group.Equal(group) }
	for _, p := range have {
		if !slices.ContainsFunc(want, func(group workspace.Group) bool { return serves(p, group) }) {
			s.stop = append(s.stop, p.group.Workspace.Root)
		}
	}
	for _, group := range want {
		if !slices.ContainsFunc(have, func(p present) bool { return serves(p, group) }) {
			s.start = append(s.start, group)
		}
	}
	return s
}
