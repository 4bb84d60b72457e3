package workspace

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for errors.Is. The errors themselves name cause and remedy.
var (
	// ErrSelection is a selection that is empty or holds a bad name.
	ErrSelection = errors.New("invalid channel selection")
	// ErrMismatch is an unknown channel or workspace, or a channel whose cwd is no
	// registered workspace.
	ErrMismatch = errors.New("no workspace matches")
	// ErrAmbiguous is a channel with several owners.
	ErrAmbiguous = errors.New("several workspaces own the channel")
	// ErrUntrusted is a workspace that is not trusted.
	ErrUntrusted = errors.New("untrusted workspace")
	// ErrTooManyOwners is a selection that needs more than MaxOwners workers.
	ErrTooManyOwners = errors.New("too many workspaces")
	// ErrSettings is a fault in the settings of a selected channel.
	ErrSettings = errors.New("invalid settings")
	// ErrConflict is an edit whose revision is stale.
	ErrConflict = errors.New("the settings have changed")
	// ErrSameBot is two selected channels with one bot identity. It is also an ErrSettings.
	ErrSameBot = fmt.Errorf("%w: two channels are one bot", ErrSettings)
)

// refusal is an error of a kind whose text leaves the kind out.
type refusal struct{ kind, cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{r.kind, r.cause} }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

// invalid marks a fault in the settings, if there is one.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return refusal{ErrSettings, err}
}

func untrusted(w Workspace) error {
	return refuse(ErrUntrusted, "the workspace %s is not trusted; run `channel trust %[1]s`, or start with --trust", w.Root)
}
