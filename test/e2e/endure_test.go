package e2e_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestASessionThatCannotBeLoadedJustNowIsKept(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	session := turn(f, p, "first").Session
	f.Stop()
	release := f.Agent.Hold(session)
	f.Start()
	refusal := p.Ask(say("second"), "")
	contains(t, refusal.Text, "is kept")
	release()
	p.Press(refusal, "Retry")
	equal(t, "the session", f.Agent.Await(say("second")).Session, session)
}

func TestARetiredModelCanBeReplaced(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"model": "retired"}, "-models", "a,b")
	f.Channels["bot"]["operators"] = ids(bot, 1)
	f.Start()
	p := bot.Person(1)
	contains(t, p.Ask("/model b", "").Text, "The model is b")
	equal(t, "the model", turn(f, p, "works").Model, "b")
}

func TestADeletedStoreLosesNothingAndIsReported(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	p.Ask("/remember a note", "note 1")
	// It is moved first, since the worker may be adding a file just now.
	moved := filepath.Join(f.Home.Dir, "moved")
	f.Must(errors.Join(os.Rename(f.Home.State(f.Workspaces[0]), moved), os.RemoveAll(moved)))
	hold(f, p, "running")
	p.Say(say("waiting"))
	_, status := f.HTTP("GET", "/daemon/status", "")
	contains(t, status, "was deleted")
	f.KillWorker("bot")
	f.Agent.Open("running")
	p.Sees("waiting")
	p.Ask("/memory", "a note")
}

func TestAProxysErrorPageOnlyDelays(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	hold(f, p, "answer")
	lift := bot.Inject(fake.Fault{Kind: fake.ErrorPage})
	f.Agent.Open("answer")
	awaitOutbox(f, "a failed try", func(r []api.Reply) bool { return len(r) == 1 && r[0].Error != "" })
	f.AwaitLog("not receiving")
	lift()
	p.Sees("answer")
	turn(f, p, "next")
}

func TestOneChatsHangingDownloadsHoldUpNoOther(t *testing.T) {
	f, bot := start(t, nil)
	send := func(n int, text string) {
		in := bot.Address(n, text)
		in.Files = []fake.File{{Name: "a.txt", MIME: "text/plain", Data: []byte("a")}}
		f.Must(bot.AwaitAck(f.Context(), bot.Say(in)))
	}
	bot.Inject(fake.Fault{Kind: fake.Hang, Op: fake.Download, Times: 4})
	bot.Inject(fake.Fault{Kind: fake.Hang, Op: "never"}) // It keeps those four hanging.
	for range 4 {
		send(1, "stuck")
	}
	f.Must(bot.AwaitCalls(f.Context(), fake.Download, 4))
	send(2, "other")
	contains(t, f.Agent.Await("other").Text, "Attached file")
	equal(t, "downloads, with none of the four tried again", bot.Calls(fake.Download) <= 6, true)
}

func TestASlowCheckoutDelaysNobodysCancel(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"multiSession": true})
	gate := filepath.Join(t.TempDir(), "gate")
	gittest.Shell(t, f.Workspaces[0], "git init -q; git commit -q --allow-empty -m Start")
	gittest.Shell(t, filepath.Dir(gate), `cat >git <<END; chmod +x git
#!/bin/sh
case "\$*" in *read-tree*) touch $PWD/gate.began; until [ -e $PWD/gate ] || [ ! -d $PWD ]; do sleep 0.05; done; esac
exec $(command -v git) "\$@"
END`)
	f.Env = append(f.Env, "PATH="+filepath.Dir(gate)+":"+os.Getenv("PATH"))
	f.Start()
	defer os.WriteFile(gate, nil, 0o600) //nolint:errcheck // It only lets git end.
	bot.Person(1).Say("/session new slow --worktree")
	f.Eventually("the checkout", func() bool { _, err := os.Stat(gate + ".began"); return err == nil })
	p := bot.Person(2)
	p.Say("/session new other --worktree")
	p.Say("work")
	p.Ask("/cancel", "Stopped")
}

func TestAWorkspaceThatIsGoneIsNamedAndTriedUntilItIsBack(t *testing.T) {
	f, bot := start(t, nil)
	root, pid := f.Workspaces[0], f.Worker("bot").PID
	f.Must(errors.Join(os.Rename(root, root+".moved"), syscall.Kill(pid, syscall.SIGKILL)))
	failed := f.AwaitWorker("the failure", func(w api.Worker) bool { return w.State == api.WorkerFailed })
	contains(t, failed.Error, "folder "+root+" is gone")
	ready, _ := f.HTTP("GET", "/ready", "")
	equal(t, "/ready", ready, http.StatusServiceUnavailable)
	f.Must(os.Rename(root+".moved", root))
	turn(f, bot.Person(1), "back")
}

func TestALogThatNobodyReadsStopsNothing(t *testing.T) {
	f, bot := prepare(t, nil)
	f.Save()
	unread, log, err := os.Pipe()
	f.Must(err)
	defer unread.Close()
	defer log.Close()
	serve := f.Command("serve", "--channel=bot", "--trust", "--port=0", "--log-level=debug")
	serve.Stderr = log
	f.Must(serve.Start())
	defer serve.Process.Kill() //nolint:errcheck // It has normally ended.
	bot.Person(1).Ask(strings.Repeat("@@stderr("+strings.Repeat("x", 400)+")", 600)+say("logged"), "logged")
	f.Must(serve.Process.Signal(syscall.SIGTERM))
	f.Eventually("serve to end", func() bool { return !rig.Alive(serve.Process.Pid) })
	f.Must(serve.Wait())
}

func TestCommandRepliesRespectTheBacklog(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	bot.Inject(fake.Fault{Kind: fake.RateLimit, Op: fake.Send, Wait: time.Hour})
	for range 1020 {
		bot.Say(p.Inbound("/who"))
	}
	p.Say("/who")
	replies, err := f.API.Workspace("").Outbox(f.Context())
	f.Must(err)
	equal(t, "waiting replies", len(replies), 1000)
}
