package settings

import (
	"fmt"
	"slices"
	"strings"
)

// checkIDs refuses a new entry of a list of senders that could match nobody. What the
// file has already is left alone.
func (s Scope) checkIDs(old, entry *node) error {
	typ, plugin := s.typeOf(entry)
	for _, key := range []string{"allowedUsers", "deniedUsers", "operators"} {
		for _, id := range entry.get(key).strings() {
			switch {
			case plugin != nil || slices.Contains(old.get(key).strings(), id):
			case strings.ContainsAny(id, ",，"):
				return fmt.Errorf("%w: %s has %q as one ID; give each ID an entry of its own", ErrConfig, key, id)
			case strings.HasPrefix(id, "@"):
				return fmt.Errorf("%w: %s has %q, but no ID on %s starts with @; once that person has written, `channel logs` shows their ID",
					ErrConfig, key, id, typ.DisplayName)
			}
		}
	}
	return nil
}
