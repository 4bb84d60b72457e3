package e2e_test

import (
	"syscall"
	"testing"
)

func TestTurnIsAnsweredThoughItsWorkerDiesDuringShutdown(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	hold(f, p, "running")
	worker := f.Worker("bot").PID
	f.Signal(syscall.SIGTERM)
	f.AwaitLog("shutting down")
	f.Must(syscall.Kill(worker, syscall.SIGKILL))
	f.Agent.Open("running")
	f.Wait()
	equal(t, "chat", p.Transcript(), "running\n")
	ran(f, "@@", 1)
}

func TestATurnThatAShutdownCutsOffKeepsItsText(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Say(say("The cause is the cache.") + "@@wait(never)" + say("Mended."))
	f.Agent.Await("never")
	f.Stop()
	contains(t, p.Transcript(), "The cause is the cache.", "interrupted by a restart", "/retry")
	f.Start()
	f.Agent.Open("never")
	p.Ask("/retry", "Mended.")
	shown(t, p, "interrupted", 1)
}
