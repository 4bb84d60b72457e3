package forge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Kind is what a thread belongs to.
type Kind string

// The kinds of thread.
const (
	Issue        Kind = "issue"
	PullRequest  Kind = "pr"
	MergeRequest Kind = "mr"
)

const internalSuffix = ":internal"

// Address is where a comment stands.
type Address struct {
	Repository string
	Kind       Kind
	Number     int64
	// Internal notes are a thread apart, so that they have a session of their own.
	Internal bool
	// Discussion is the chain of replies within the thread, if there is one.
	Discussion string
}

// Thread is the address's chat.Target.Thread.
func (a Address) Thread() chat.ThreadID {
	thread := fmt.Sprintf("%s:%d", a.Kind, a.Number)
	if a.Internal {
		thread += internalSuffix
	}
	return chat.ThreadID(thread)
}

func (a Address) target() chat.Target {
	return chat.Target{Chat: chat.ID(a.Repository), Thread: a.Thread(), Group: true, Handle: a.Discussion}
}

// addressOf checks a target, which settings may have named, before it is part of a URL.
func addressOf(to chat.Target) (Address, error) {
	thread, internal := strings.CutSuffix(string(to.Thread), internalSuffix)
	kind, digits, _ := strings.Cut(thread, ":")
	number, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || number <= 0 || !slices.Contains([]Kind{Issue, PullRequest, MergeRequest}, Kind(kind)) || !isRepository(string(to.Chat)) {
		return Address{}, &chat.Error{Fault: chat.Refused, Err: fmt.Errorf(
			`cannot comment in chat %q, thread %q: name a repository such as "acme/app" and a thread such as "issue:12"`, to.Chat, to.Thread)}
	}
	return Address{string(to.Chat), Kind(kind), number, internal, to.Handle}, nil
}

func isRepository(path string) bool {
	names := strings.Split(path, "/")
	return len(names) > 1 && !slices.ContainsFunc(names, func(name string) bool {
		return strings.Trim(name, ".") == "" || strings.ContainsFunc(name, func(r rune) bool { return r != '.' && !inLogin(r) })
	})
}
