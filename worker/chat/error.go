package chat

import (
	"errors"
	"time"
)

// Fault tells the caller of an adapter what to do about a failure.
type Fault int

// The kinds of failure.
const (
	// Passing means that nothing happened and a retry may work: a 5xx, a failed
	// connection. Any error that is not an *Error counts as this.
	Passing Fault = iota
	// Limited means that the platform asks for a pause of Error.Wait.
	Limited
	// Unconfirmed means that the request went out and its answer was lost.
	Unconfirmed
	// BadMarkup means that the same text may be accepted unformatted.
	BadMarkup
	// Held means that nothing can reach this chat until someone there writes.
	Held
	// Moved means that the chat continues as Error.MovedTo.
	Moved
	// Unauthorized means that the bot's credential is wrong or revoked.
	Unauthorized
	// Refused means that this request will never be accepted.
	Refused
)

// ErrIntercepted is in the chain of a Passing error whose answer came from a proxy or
// a firewall, and not from the platform.
var ErrIntercepted = errors.New(`the answer is not the platform's own; check the proxy and "baseUrl"`)

// Error is a classified failure.
type Error struct {
	Fault Fault
	// Code is the platform's own, for diagnosis only.
	Code    string
	Wait    time.Duration
	MovedTo ID
	Err     error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Classify returns the *Error in err's chain, or else a Passing one. The
// argument must not be nil.
func Classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Fault: Passing, Err: err}
}
