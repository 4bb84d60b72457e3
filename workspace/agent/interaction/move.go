package interaction

import (
	"slices"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// move is a file's change of name.
type move struct{ from, to string }

// moves finds those of a patch of Codex's. It gives a moved file's diff the new name, and only
// lists the old one. A file whose diff is too large is listed in the same way, so the files
// decide: a diff belongs to the one that has its passage.
func (p Policy) moves(tool acp.Tool) (all []move) {
	for _, diff := range tool.Diffs {
		m := move{diff.Follows, diff.Path}
		if m.from == "" || slices.Contains(all, m) {
			continue
		}
		_, readable := p.read(m.to)
		if p.absent(m.to) || p.holds(m.from, diff.Passage()) || readable && !p.holds(m.to, diff.Passage()) {
			all = append(all, m)
		}
	}
	return all
}
