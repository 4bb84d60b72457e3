package acp

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

// ProblemKind sorts what goes wrong with an agent by what can be done about it.
type ProblemKind int

// The kinds of problem.
const (
	Refused   ProblemKind = iota // it answered with an error
	Missing                      // it cannot be started
	LoggedOut                    // it wants credentials
	Died                         // its process ended
	Silent                       // it did not answer in time
	Unloaded                     // it has dropped a session that was live, and may load it again
	Lost                         // it does not have the session
	NotLoaded                    // it did not load a session that it may still have
)

// Problem is something that went wrong with an agent. Known secrets are masked in it.
type Problem struct {
	Kind ProblemKind
	// Message names cause and remedy. It has no path, so a chat may see it.
	Message string
	// Detail is for the operator.
	Detail string

	text lang.Message
}

// NewProblem returns a problem whose message a chat can be shown in its own language.
func NewProblem(kind ProblemKind, message lang.Message, detail string) *Problem {
	return &Problem{Kind: kind, Message: message.String(), Detail: detail, text: message}
}

// In returns the message in a language.
func (p *Problem) In(l lang.Language) string { return cmp.Or(p.text.In(l), p.Message) }

func (p *Problem) Error() string {
	if p.Detail == "" {
		return p.Message
	}
	return p.Message + " (" + p.Detail + ")"
}

// Is reports whether err is a Problem of that kind.
func Is(err error, kind ProblemKind) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Kind == kind
}

const (
	maxReason = 300
	maxDetail = 2000
)

var (
	loginPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)authentication required|not (logged|signed) in|not authenticated|please (log|sign) ?in|run /login`)
	})

	pathPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(^|[\\s'\"`(=\\[]|file://)~?(/[^\\s/'\"`)\\]]+){2,}/?")
	})
)

// explain turns the error of a call into a *Problem. The caller's own
// cancellation is none, and is returned as it is.
func (a *Agent) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return NewProblem(Silent, lang.M("The agent %s did not answer in time. `channel doctor` checks it.", a.profile.Name), a.stderr.tail())
	case errors.Is(err, jsonrpc.ErrClosed):
		<-a.done
		return NewProblem(Died, lang.M("The agent %s ended unexpectedly (%s).", a.profile.Name, a.Exit()), a.stderr.tail())
	}
	reason := err.Error()
	refusal, _ := errors.AsType[*jsonrpc.Error](err)
	if refusal != nil {
		data := gjson.ParseBytes(refusal.Data)
		if more := cmp.Or(data.Str, data.Get("details").Str, data.Get("message").Str); !strings.Contains(reason, more) {
			reason += ": " + more
		}
	}
	detail := a.client.Secrets.Bounded(reason, maxDetail)
	if refusal != nil && refusal.Code == CodeAuthRequired || loginPattern().MatchString(detail) {
		return a.loggedOut(detail)
	}
	kind := Refused
	if refusal != nil && refusal.Code == CodeNotFound || a.profile.UnknownSession(detail) {
		kind = Unloaded
	}
	reason = a.client.Secrets.Bounded(pathPattern().ReplaceAllString(detail, "$1…"), maxReason)
	if reason == detail {
		detail = ""
	}
	return NewProblem(kind, lang.M("The agent %s failed: %s", a.profile.Name, reason), detail)
}

// explainStart is explain for an agent that has not got as far as a session.
func (a *Agent) explainStart(err error) error {
	err = a.explain(err)
	if !Is(err, Died) {
		return err
	}
	if loginPattern().MatchString(a.stderr.tail()) {
		return a.loggedOut(a.stderr.tail())
	}
	return NewProblem(Missing, lang.M("The agent %s ended as it started (%s). `channel doctor` shows why.", a.profile.Name, a.Exit()), a.stderr.tail())
}

// CheckLogin fails if the agent says that it is logged out. Claude opens sessions all the same.
func (a *Agent) CheckLogin(ctx context.Context) error {
	if a.Capabilities.Auth.Status == nil {
		return nil
	}
	var status struct {
		State string `json:"state"`
	}
	// An agent that cannot tell may well be logged in.
	if a.conn.Call(ctx, MethodAuthStatus, struct{}{}, &status) == nil && status.State == "unauthenticated" {
		return a.loggedOut("")
	}
	return nil
}

func (a *Agent) loggedOut(detail string) *Problem {
	return NewProblem(LoggedOut, lang.M("The agent %s is not logged in. To log in, %s, as the user that runs Chanfleet.",
		a.profile.Name, lang.Text(a.profile.Login)), detail)
}
