package confine

import (
	"errors"

	"github.com/chanfleet/chanfleet/internal/home"
)

// Protected reports whether a path of the folder root may hold settings or secrets. The
// path is relative and clean, and need not exist any more.
func Protected(h home.Home, root, path string) bool {
	_, err := Resolve(h, root, path)
	return isProtected(path) || errors.Is(err, ErrProtected)
}
