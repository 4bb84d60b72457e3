package e2e_test

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A limit of zero on the size of files fails the worker's writes as a full disk does.
func TestFailedWritesAcknowledgeNothingAndRecover(t *testing.T) {
	f, bot := start(t, nil)
	running, newcomer := bot.Person(1), bot.Person(2)
	hold(f, running, "running")
	worker := f.Worker("bot").PID
	var usual unix.Rlimit
	f.Must(unix.Prlimit(worker, unix.RLIMIT_FSIZE, nil, &usual))
	f.Must(unix.Prlimit(worker, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))

	id := bot.Say(newcomer.Inbound(say("unstored")))
	f.AwaitLog("store a message")
	f.Agent.Open("running")
	f.AwaitLog("the store cannot be written")
	equal(t, "acknowledged", bot.Acked(id), false)
	ran(f, "unstored", 0)

	f.Must(unix.Prlimit(worker, unix.RLIMIT_FSIZE, &usual, nil))
	newcomer.Sees("unstored")
	running.Sees("running")
	ran(f, "@@", 2)
	equal(t, "worker", f.Worker("bot").PID, worker)
}
