package agent_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

const (
	byCommand = agentpb.CancelReason_CANCEL_REASON_COMMAND
	bySteer   = agentpb.CancelReason_CANCEL_REASON_STEER
	byStop    = agentpb.CancelReason_CANCEL_REASON_STOPPED

	agentError  = agentpb.FailureKind_FAILURE_KIND_UNSPECIFIED
	agentDied   = agentpb.FailureKind_FAILURE_KIND_AGENT_DIED
	sessionDied = agentpb.FailureKind_FAILURE_KIND_SESSION_DIED
	sessionLost = agentpb.FailureKind_FAILURE_KIND_SESSION_LOST
)

func TestQuickTurnIsOneMessage(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Hold: time.Hour}})
	in := r.start(r.open(), "@@say(before) @@tool(Look) @@say(af) @@say() @@say(ter) @@image @@usage(5) @@stop(max_tokens)").completes("before\n\nafter")
	equal(t, "messages", in.messages, 1)
	equal(t, "events", len(in.events), 4)
	equal(t, "title after a change", in.events[1].GetTool().GetTitle(), "Look")
	equal(t, "image", string(in.events[2].GetOutput().GetData()), scripted.PNG)
	equal(t, "stop reason", in.result.GetStopReason(), "max_tokens")
	u := in.result.GetUsage()
	equal(t, "usage", [4]int64{u.GetInputTokens(), u.GetOutputTokens(), u.GetContextUsed(), u.GetContextSize()}, [4]int64{5, 10, 15, 50})
}

func TestACallsOutputIsLeftOutIfItIsProtected(t *testing.T) {
	r := newRig(t, options{})
	for _, c := range []struct{ path, output, want string }{
		{"notes.txt", "A=1", "A=1"}, {".env", "A=1", ""}, {"notes.txt", "-----BEGIN PRIVATE KEY-----", ""},
	} {
		read := fmt.Sprintf(`{"sessionUpdate":"tool_call","toolCallId":"1","kind":"read","status":"completed","locations":[{"path":%q}],`+
			`"content":[{"type":"content","content":{"type":"text","text":%q}}]}`, c.path, c.output)
		in := r.start(r.open(), scripted.Do("update", read)+"@@say(done)").completes("done")
		equal(t, "the output from "+c.path, in.events[0].GetTool().GetOutput(), c.want)
	}
}

func TestAnAgentsOwnNoticeIsAParagraph(t *testing.T) {
	r := newRig(t, options{})
	notice := `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"The shell completed."},"_meta":{"qwenDiscreteMessage":true}}`
	r.start(r.open(), "@@say(Started.)"+scripted.Do("update", notice)+"@@say(It passed.)").completes("Started.\n\nThe shell completed.\n\nIt passed.")
}

func TestLargeAnswers(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	r.answer(s, "@@chunks(20000)", scripted.Chunks(20000))
	if in := r.start(s, "@@huge(12000000)").completes(strings.Repeat("x", 12_000_000)); in.result.GetTruncated() {
		t.Error("an answer below the limit counts as cut")
	}
	if in := r.start(s, "@@huge(17000000) @@say(more)").completes(strings.Repeat("x", sessionlog.MaxText)); !in.result.GetTruncated() {
		t.Error("the result does not say that the answer was cut")
	}
}

func TestTurnOutlivesItsWorkerAndRunsOnce(t *testing.T) {
	r := newRig(t, options{})
	first := r.start(r.open(), "@@say(one) @@wait(g) @@say(two)")
	first.read()
	first.detach()

	r.reload()
	called(t)(r.bridge.Keep(t.Context(), &agentpb.Turns{Channel: "bot", Ids: []string{first.turn.GetId()}}))
	second := r.attach(first.turn)
	second.read()
	r.agent.Open("g")
	second.completes("onetwo")
	r.attach(first.turn).completes("onetwo")
	equal(t, "prompts", len(r.agent.Prompts("")), 1)

	called(t)(r.bridge.Release(t.Context(), &agentpb.Turns{Channel: "bot", Ids: []string{first.turn.GetId()}}))
	r.attach(first.turn).finish()
	equal(t, "prompts after the release", len(r.agent.Prompts("")), 2)
}

func TestNoSessionHoldsUpAnother(t *testing.T) {
	r := newRig(t, options{})
	unread := r.start(r.open(), "@@chunks(20000) @@wait(g)")
	r.start(r.open(), "@@ask(ls)").asked()
	r.agent.Await("chunks")
	r.answer(r.open(), "hello", "ok")
	r.agent.Open("g")
	unread.completes(scripted.Chunks(20000))
	equal(t, "processes", len(r.agent.Calls("initialize")), 1)
}

func TestOnePromptAtATime(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	first := r.start(s, "first @@wait(g)")
	r.agent.Await("first")
	second, third := r.start(s, "second"), r.start(s, "third")
	eventually(t, "all are listed", func() bool { return len(r.runtime.Turns()) == 3 })
	r.cancel(third.turn, bySteer)
	third.cancelled(bySteer, false)

	r.agent.Open("g")
	first.completes("")
	second.completes("ok")
	equal(t, "overlap", r.agent.Await("second").Overlap, false)
	equal(t, "prompts", len(r.agent.Prompts("")), 2)
}

func TestCancel(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	early := r.turn(s, "early")
	r.cancel(early, bySteer)
	r.cancel(early, byCommand)
	r.attach(early).cancelled(bySteer, false)

	in := r.start(s, "@@say(so far) @@wait(never)")
	in.read()
	equal(t, "another channel's stop", r.runtime.StopTurn("other", in.turn.GetId()), false)
	equal(t, "stop", r.runtime.StopTurn("bot", in.turn.GetId()), true)
	r.cancel(in.turn, bySteer)
	equal(t, "text", in.cancelled(byCommand, true).text.String(), "so far")
	equal(t, "early prompts", len(r.agent.Prompts("early")), 0)
	equal(t, "running", len(r.runtime.Turns()), 0)
}

func TestTurnTimeout(t *testing.T) {
	r := newRig(t, options{channel: func(c *config.Channel) { c.TurnTimeout = time.Millisecond }})
	r.start(r.open(), "@@wait(never)").cancelled(agentpb.CancelReason_CANCEL_REASON_TIMEOUT, true)
}

func TestKeepAndRetainCancelTheRest(t *testing.T) {
	r := newRig(t, options{})
	kept, dropped := r.start(r.open(), "@@wait(never)"), r.start(r.open(), "@@wait(never)")
	pid := r.agent.AwaitN("never", 2)[0].PID
	called(t)(r.bridge.Keep(t.Context(), &agentpb.Turns{Channel: "bot", Ids: []string{kept.turn.GetId()}}))
	dropped.cancelled(byStop, true)

	r.runtime.Retain([]config.Channel{r.channel})
	r.answer(r.open(), "hello", "ok")
	equal(t, "process", r.agent.Await("hello").PID, pid)
	equal(t, "running", len(r.runtime.Turns()), 1)

	kept.detach()
	r.runtime.Retain(nil)
	eventually(t, "the unneeded agent ends", func() bool { return !alive(pid) })
	r.reload()
	r.attach(kept.turn).cancelled(byStop, true)
}

func TestUnreleasedTurnsAreRefusedNotExpired(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	first := r.start(s, "first").completes("ok")
	for i := range agent.MaxTurns - 1 {
		r.cancel(&agentpb.Turn{Id: fmt.Sprint("filler", i)}, byCommand)
	}
	r.start(s, "one too many").fails(agentError, "limit")
	r.attach(first.turn).completes("ok")
	equal(t, "prompts", len(r.agent.Prompts("")), 1)
}

func TestWorkspacesAndFoldersAreEnforced(t *testing.T) {
	other, outside := folder(t), folder(t)
	r := newRig(t, options{channel: func(c *config.Channel) {
		c.Workspaces = []config.Workspace{{Name: "own", Dir: c.Cwd}, {Name: "other", Dir: other}}
	}})
	must(t, os.Mkdir(filepath.Join(other, "tree"), 0o700))
	must(t, os.Symlink(outside, filepath.Join(other, "link")))
	for _, s := range []*agentpb.Session{
		{Workspace: "unlisted"}, {Dir: outside}, {Dir: ".."}, {Dir: other},
		{Workspace: "other", Dir: "link"}, {Workspace: "other", Dir: "gone"},
	} {
		s.Channel = "bot"
		opened, err := r.bridge.Open(t.Context(), s)
		if must(t, err); opened.GetFailure() == nil {
			t.Errorf("%v was opened", s)
		}
		r.start(s, "hello").fails(agentError, "workspace")
	}
	if _, err := r.bridge.Open(t.Context(), &agentpb.Session{Channel: "stranger"}); err == nil {
		t.Error("another worker's channel was served")
	}

	s := &agentpb.Session{Channel: "bot", Workspace: "other", Dir: "tree"}
	opened, err := r.bridge.Open(t.Context(), s)
	must(t, err)
	s.Id = opened.GetId()
	r.answer(s, "hello", "ok")
	equal(t, "folder", r.agent.Await("hello").Cwd, filepath.Join(other, "tree"))
}

func TestImages(t *testing.T) {
	for name, flags := range map[string][]string{"inline": nil, "linked": {"-no-images"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, options{flags: flags})
			path := filepath.Join(folder(t), "a.png")
			must(t, os.WriteFile(path, []byte(scripted.PNG), 0o600))
			turn := r.turn(r.open(), "look")
			turn.Images = []*agentpb.Image{{Path: path, Mime: "image/png"}}
			r.attach(turn).completes("ok")
			if got := r.agent.Await("look"); flags == nil {
				equal(t, "image", string(got.Images[0].Data), scripted.PNG)
			} else {
				equal(t, "link", got.Links[0], "file://"+path)
			}
		})
	}
}

func TestCallbacksAndDrain(t *testing.T) {
	busy, ended := make(chan bool, 8), make(chan agent.TurnInfo, 8)
	r := newRig(t, options{config: func(c *agent.Config) {
		c.Work = reportBusy(busy)
		c.TurnEnded = func(info agent.TurnInfo, _ *agentpb.Result) { ended <- info }
	}})
	long := r.start(r.open(), "@@wait(g)")
	r.agent.Await("wait")
	r.answer(r.open(), "hello", "ok")
	equal(t, "changes while a turn runs", len(busy), 1)
	equal(t, "workspace", receive(t, ended).Root, r.channel.Cwd)

	over, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "drain with a running turn", r.runtime.Drain(over), context.Canceled)
	r.agent.Open("g")
	must(t, r.runtime.Drain(t.Context()))
	long.completes("")
	equal(t, "changes", fmt.Sprint(len(busy), <-busy, <-busy), "2 true false")
}

func TestNoiseAndSecretsStayOut(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	r.answer(s, "@@garbage(RAW-LINE) @@request(craft/drain)", "-32601")
	in := r.start(s, "@@stderr(token "+canary+") @@fail(bad "+canary+" in /srv/private/key.pem)").fails(agentError, "bad [redacted] in …")
	equal(t, "prompted", in.result.GetPrompted(), true)
	eventually(t, "standard error is logged", func() bool { return r.log.has("token [redacted]") })
	equal(t, "secret or raw line in the log", r.log.has("canary") || r.log.has("RAW-LINE"), false)
	r.answer(s, "@@env", "GORACE=atexit_sleep_ms=0")
}
