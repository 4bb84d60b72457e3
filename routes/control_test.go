package routes

import (
	"errors"
	"iter"
	"net/http"
	"slices"
	"testing"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestSelectReloadAndStop(t *testing.T) {
	r := newRig(t)
	const off = `{"enabled":false,"selection":null,"transition":"idle","workers":[]}`
	canReload := func() bool { return slices.Contains(must(r.client.Capabilities(r.ctx)).Features, "channel_reload") }
	r.send("GET /workspace/channel", "").want(http.StatusOK, off)
	r.send("POST /workspace/channel/reload", "{}").refused(http.StatusConflict, api.CodeWorkerNotEnabled)
	if canReload() {
		t.Error("a reload is offered while channels are off")
	}

	first := r.run("ops")
	if !first.Created || !first.Changed || !canReload() {
		t.Errorf("the first selection gave %+v", first)
	}
	// As PowerShell writes it.
	r.send("PUT /workspace/channel", "\uFEFF"+`{"selection":{"mode":"names","names":[" ops "]}}`+"\r\n").want(http.StatusOK, `"changed":false`)
	if reloaded := must(r.client.Reload(r.ctx)); !reloaded.Reloaded || reloaded.Worker.PID == first.State.Workers[0].PID {
		t.Errorf("the reload gave %+v", reloaded)
	}
	same(t, must(r.client.Stop(r.ctx)), `{"changed":true,"state":`+off+`}`)
}

func TestAFailedStartReachesTheClientWhole(t *testing.T) {
	r := newRig(t)
	r.run("ops")
	_, err := r.client.Set(r.ctx, api.Selection{Mode: api.SelectNames, Names: []string{"revoked"}})
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Status != http.StatusBadGateway || refusal.Code != api.CodeStartFailed {
		t.Fatalf("got %#v", err)
	}
	same(t, []any{refusal.RolledBack, refusal.State.Workers[0].Channels, refusal.StartupFailures}, `[true, ["ops"],
		[{"channel":"revoked","phase":"connect","message":"the token was refused","workspaceCwd":"`+r.roots[0]+`"}]]`)
}

func (r *rig) queues() {
	depths := &workerpb.WorkerStatus{Channels: []*workerpb.ChannelStatus{{Channel: "ops", Running: 1, Queued: 2, Outbox: 4, Held: 3}}}
	r.workers.reply(workerpb.Admin_Status_FullMethodName, depths, nil)
}

func TestStatusNamesWhatNeedsAttention(t *testing.T) {
	r := newRig(t)
	r.send("GET /daemon/status", "").want(http.StatusOK, `"status":"ok","issues":[]`, `"state":"disabled","channels":[]`, `"channelWorkers":[]`)

	r.run("side", "ops", "revoked")
	r.queues()
	r.agent.LogOut()
	r.send("POST /session", "").refused(http.StatusBadGateway, api.CodeAgentFailed)
	status := must(r.client.Status(r.ctx))
	var codes []api.IssueCode
	for _, issue := range status.Issues {
		codes = append(codes, issue.Code)
	}
	same(t, []any{status.Status, codes, status.Runtime.ChannelWorker.Channels, len(status.Runtime.ChannelWorkers)},
		`["warning", ["channel_replies_held","channel_worker_partial_connect","agent_problem"], ["ops"], 2]`)
}

func TestIssuesOfWorkersAndSettings(t *testing.T) {
	var got [][2]string
	for _, issue := range fleetIssues(api.State{
		Workers:          []api.Worker{{State: api.WorkerExited}, {State: api.WorkerFailed}, {State: api.WorkerRunning}},
		SettingsProblems: []api.SettingsProblem{{Message: "broken"}},
		WaitingEdits:     []api.WaitingEdit{{WorkspaceCwd: "/srv"}},
	}) {
		got = append(got, [2]string{string(issue.Code), string(issue.Severity)})
	}
	same(t, got, `[["channel_worker_exited","warning"], ["channel_worker_exited","error"],
		["channel_settings_problem","warning"], ["channel_settings_waiting","warning"]]`)
}

func TestATurnIsListedStoppedAndCounted(t *testing.T) {
	r := newRig(t)
	r.run("ops", "revoked")
	r.queues()
	channel, _ := r.fleet.Channel("ops")
	agents := flowtest.Agents(t, r.agents.Bridge([]config.Channel{channel}))
	id := must(agents.Open(r.ctx, &agentpb.Session{Channel: "ops"})).GetId()
	ended := make(chan error, 1)
	go func() {
		turn := &agentpb.Turn{Id: "t/1", Session: &agentpb.Session{Channel: "ops", Id: id}, Prompt: "@@wait(never)", Chat: "7", Sender: "8"}
		ended <- bridge.Follow(r.ctx, agents.Run, turn, func(*agentpb.Progress) error { return nil })
	}()
	r.agent.Await("never")

	r.send("GET /daemon/turns", "").want(http.StatusOK, `"id":"t/1","channelName":"ops"`, `"chatId":"7","senderId":"8"`)
	r.ok(r.client.StopTurn(r.ctx, "ops", "t/1"))
	r.ok(<-ended)
	r.ok(r.agents.Drain(r.ctx))
	same(t, must(r.client.Turns(r.ctx)), `[]`)
	r.send("GET /metrics", "").want(http.StatusOK,
		`chanfleet_turns_total{channel="ops",outcome="cancelled"} 1`, `chanfleet_turn_duration_seconds_count{channel="ops"} 1`,
		`chanfleet_queue_depth{channel="ops"} 2`, `chanfleet_outbox_depth{channel="ops"} 4`, `chanfleet_outbox_held{channel="ops"} 3`,
		`chanfleet_adapter_state{channel="revoked",state="error"} 1`, `chanfleet_adapter_state{channel="revoked",state="connected"} 0`,
		`chanfleet_worker_restarts_total{workspace="`+r.roots[0]+`"} 0`, "go_goroutines")
}

func TestTheStateStreamFollowsTheFleet(t *testing.T) {
	r := newRig(t)
	r.queues()
	next, stop := iter.Pull2(r.client.States(r.ctx))
	defer stop()
	if state, err, _ := next(); err != nil || state.Transition != api.Idle || state.Enabled {
		t.Fatalf("first %+v, %v", state, err)
	}
	r.run("ops")
	for {
		state, err, more := next()
		if err != nil || !more {
			t.Fatalf("the stream ended: %v", err)
		}
		if state.Enabled && state.Transition == api.Idle && state.Workers[0].Adapters[0].Queue != nil {
			same(t, state.Workers[0].Adapters[0].Queue, `{"running":1,"queued":2,"outbox":4,"held":3}`)
			return
		}
	}
}

func TestLifecycleEventsCrossAReload(t *testing.T) {
	r := newRig(t)
	r.run("ops")
	stream := r.open("GET /daemon/events/lifecycle", "")
	defer stream.Body.Close()
	r.workers.latest().spec.OnEvent([]byte(`{"type":"started","channelName":"ops","identity":{"id":"channel:ops"}}`))
	must(r.client.Reload(r.ctx))
	r.workers.latest().spec.OnEvent([]byte(`{"type":"text_chunk","chunk":"a\n\nevent: completed"}`))

	frames := readFrames[chat.Event](t, stream.Body, 2)
	same(t, []any{frames[0].name, frames[0].data.Identity.ID, frames[1].name, frames[1].data.Chunk},
		`["started", "channel:ops", "text_chunk", "a\n\nevent: completed"]`)
}

func TestStreamsAreLimitedAndEndWithTheDaemon(t *testing.T) {
	r := newRig(t)
	for range sse.MaxReaders {
		defer r.open("GET /daemon/events/lifecycle", "").Body.Close()
	}
	r.send("GET /daemon/events/state", "").refused(http.StatusServiceUnavailable, api.CodeTooManyStreams)
	r.ok(r.client.Health(r.ctx))

	r.handler.EndStreams()
	r.send("GET /daemon/events/state", "").refused(http.StatusServiceUnavailable, api.CodeDraining)
	r.server.Close() // It waits for every request.
	if err := r.client.Health(r.ctx); r.ctx.Err() != nil || !errors.Is(err, client.ErrUnreachable) {
		t.Errorf("after the shutdown: %v", err)
	}
}
