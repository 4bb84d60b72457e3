package supervisor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/chanfleet/chanfleet/proto/workerpb"
)

// Limits on what a worker reports, in entries and code points.
const (
	maxFailures = 64
	maxChannel  = 128
	maxCode     = 64
	maxMessage  = 512
)

// plain makes a worker's text fit to show: masked, bounded, and one line that
// cannot steer a terminal.
func (c *Config) plain(text string, limit int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, c.Secrets.Bounded(text, limit))
}

// Status is what is known of a worker. Its texts are bounded and redacted, and
// its slices are never changed.
type Status struct {
	PID       int
	StartedAt time.Time
	// Adapters has one entry for each channel, in the order of Spec.Channels.
	Adapters []Adapter
	// Failures are the failed connects of startup whose adapters have not
	// connected since. Truncated says that there were more.
	Failures  []Adapter
	Truncated bool
	// HTTPSocket is where the worker serves its adapters' routes, if it has any.
	HTTPSocket    string
	LastHeartbeat time.Time
	// StaleAt is when the worker was killed for its silence.
	StaleAt time.Time
	// Exit is nil until the exit is confirmed.
	Exit *Exit
}

// Adapter is the state of one channel's connection.
type Adapter struct {
	Channel       string
	State         workerpb.AdapterState
	Code, Message string
	// Passing says that the error may go away by itself.
	Passing bool
}

// Connected reports whether the adapter is receiving.
func (a Adapter) Connected() bool { return a.State == workerpb.AdapterState_ADAPTER_STATE_CONNECTED }

// Exit is how a worker ended.
type Exit struct {
	At time.Time
	// Code is the exit code, unless Signal names the signal that ended it.
	Code   int
	Signal string
	// Reason says it in a sentence.
	Reason string
}

func exitOf(state *os.ProcessState) *Exit {
	exit := &Exit{At: time.Now(), Code: state.ExitCode()}
	exit.Reason = fmt.Sprintf("the worker exited with code %d", exit.Code)
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		exit.Signal = unix.SignalName(wait.Signal())
		exit.Reason = "the worker was ended by " + exit.Signal
	}
	return exit
}

// note records an adapter's new state.
func (s *Status) note(adapter Adapter) {
	same := func(other Adapter) bool { return other.Channel == adapter.Channel }
	if i := slices.IndexFunc(s.Adapters, same); i >= 0 {
		s.Adapters = slices.Clone(s.Adapters)
		s.Adapters[i] = adapter
	}
	if adapter.Connected() {
		s.Failures = slices.DeleteFunc(slices.Clone(s.Failures), same)
	}
}

func (s *Status) noteFailure(adapter Adapter) {
	if len(s.Failures) == maxFailures {
		s.Truncated = true
		return
	}
	s.Failures = append(slices.Clip(s.Failures), adapter)
}
