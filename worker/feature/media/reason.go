package media

import (
	"errors"

	"github.com/dustin/go-humanize"

	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
)

// reason is a cause that a chat may see.
type reason lang.Text

func (r reason) Error() string { return string(r) }

var errTooMany = errors.New("too many files")

// explain returns what a chat may know of a failure. Any other cause could hold
// a path or a URL, so it goes to the log.
func explain(s env.Env, err error, otherwise lang.Text) string {
	if why, ok := errors.AsType[reason](err); ok {
		return s.Of(lang.Text(why))
	}
	if limit, ok := errors.AsType[filestore.TooLarge](err); ok {
		return s.T("it is larger than %s", humanize.IBytes(uint64(limit)))
	}
	switch {
	case errors.Is(err, errTooMany):
		return s.T("a message can carry %d files", maxFiles)
	case errors.Is(err, confine.ErrOutside):
		return s.T("it is outside the workspace")
	case errors.Is(err, confine.ErrProtected):
		return s.T("it may hold settings or secrets")
	}
	s.Log.Warn("a file was skipped", "error", err)
	return s.Of(otherwise)
}
