package settings

import (
	"slices"

	"github.com/chanfleet/chanfleet/internal/catalog"
)

// withQQSandbox reads a QQ channel's true or false under "sandbox", which is how Qwen Code
// spells it, as "qqSandbox". Any other value there is the agent's sandbox, as on every channel.
func withQQSandbox(typ catalog.Type, entry *node) *node {
	i := slices.IndexFunc(entry.kids, func(kid *node) bool { return kid.key == "sandbox" && (kid.text == "true" || kid.text == "false") })
	if typ.Name != "qq" || i < 0 {
		return entry
	}
	renamed := *entry
	renamed.kids = slices.Clone(entry.kids)
	renamed.kids[i] = entry.kids[i].named("qqSandbox")
	return &renamed
}
