package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/transcript"
)

// Bridge returns the runtime as the worker of these channels may use it. It holds
// no state and needs no closing: turns belong to the Runtime.
func (r *Runtime) Bridge(channels []config.Channel) bridge.Bridge {
	r.engine.pool.Refresh()
	v := &view{engine: r.engine, turns: r.chats, channels: map[string]*channel{}}
	for _, settings := range channels {
		c := &channel{Channel: settings, key: channelKey{settings.Cwd, settings.Name}}
		c.targets = map[string]pool.Target{"": pool.NewTarget(settings.Cwd, settings.Agent)}
		for _, workspace := range settings.Workspaces {
			c.targets[workspace.Name] = pool.NewTarget(workspace.Dir, settings.Agent)
		}
		v.channels[settings.Name] = c
	}
	return v
}

// view implements bridge.Bridge.
type view struct {
	engine   *engine
	turns    *chatTurns
	channels map[string]*channel
}

type channel struct {
	config.Channel
	key     channelKey
	targets map[string]pool.Target // by the workspace's name
}

func workspacesOf(c config.Channel) []config.Workspace {
	return append([]config.Workspace{{Dir: c.Cwd}}, c.Workspaces...)
}

func (v *view) channel(name string) (*channel, error) {
	if c := v.channels[name]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("channel %q does not belong to this worker", name)
}

// setup checks a worker's wishes against the daemon's own settings.
func (v *view) setup(c *channel, s *agentpb.Session) (setup, error) {
	target, listed := c.targets[s.GetWorkspace()]
	if !listed {
		return setup{}, &acp.Problem{Message: fmt.Sprintf("This channel may not use a workspace named %q. `/workspace list` shows those that it may.", s.GetWorkspace())}
	}
	dir, inside := folderIn(target.Root, s.GetDir())
	if !inside {
		return setup{}, &acp.Problem{Message: "This conversation's folder is gone, or is not inside its workspace.", Detail: s.GetDir()}
	}
	return setup{
		ref:    pool.Ref{Target: target, Dir: dir, ID: s.GetId()},
		policy: interaction.Policy{Mode: c.ApprovalMode, Home: v.engine.config.Home, Dir: dir},
		mode:   s.GetMode(),
		model:  cmp.Or(s.GetModel(), c.Model),
	}, nil
}

// folderIn returns the real location of dir, if that is a folder inside root.
func folderIn(root, dir string) (string, bool) {
	if dir == "" {
		return root, true
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", false
	}
	inner, relErr := filepath.Rel(root, dir)
	info, err := os.Stat(dir)
	return dir, relErr == nil && filepath.IsLocal(inner) && err == nil && info.IsDir()
}

func (v *view) Open(ctx context.Context, in *agentpb.Session) (*agentpb.Opened, error) {
	c, err := v.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	s, err := v.setup(c, in)
	if err == nil {
		s.ref.ID, err = v.engine.pool.Open(ctx, s.ref.Target, s.ref.Dir)
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return &agentpb.Opened{Failure: failure(err)}, nil
	}
	return &agentpb.Opened{Id: s.ref.ID}, nil
}

func (v *view) Close(_ context.Context, in *agentpb.Session) error {
	c, err := v.channel(in.GetChannel())
	if err != nil {
		return err
	}
	if target, listed := c.targets[in.GetWorkspace()]; listed {
		v.engine.pool.Forget(target.Root, in.GetId())
	}
	return nil
}

func (v *view) Options(ctx context.Context, in *agentpb.Session) (*agentpb.SessionOptions, error) {
	c, err := v.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	var state acp.State
	s, err := v.setup(c, in)
	if err == nil {
		state, err = v.applied(ctx, s)
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return &agentpb.SessionOptions{Models: options(state.Models), Modes: options(state.Modes), Failure: failure(err)}, nil
}

// applied returns a session's state with the setup's choices as the current ones;
// the next turn applies them. A choice that the agent no longer offers is left
// out, so that another can be made.
func (v *view) applied(ctx context.Context, s setup) (acp.State, error) {
	lease, state, err := v.engine.pool.Peek(ctx, s.ref)
	if lease != nil {
		defer lease.Release()
		err = lease.Load(ctx, nil)
		state = lease.State()
	}
	if err != nil {
		return acp.State{}, err
	}
	if model, offered := state.Models.Find(s.model); offered {
		state.Models.Current = model
	}
	if mode, offered := state.Modes.Find(cmp.Or(s.mode, s.policy.AgentMode(state.Modes))); offered {
		state.Modes.Current = mode
	}
	return state, nil
}

func options(menu acp.Menu) []*agentpb.Option {
	list := make([]*agentpb.Option, len(menu.Choices))
	for i, choice := range menu.Choices {
		list[i] = &agentpb.Option{Id: choice.ID, Name: choice.Name, Current: choice.ID == menu.Current}
	}
	return list
}

func (v *view) Run(ctx context.Context, in *agentpb.Turn, progress func(*agentpb.Progress) error) error {
	c, err := v.channel(in.GetSession().GetChannel())
	if err != nil {
		return err
	}
	if in.GetId() == "" {
		return errors.New("the turn has no ID")
	}
	s, refusal := v.setup(c, in.GetSession())
	kept, err := v.turns.obtain(c.key, in.GetId(), func() *chatTurn {
		if refusal != nil {
			return endedTurn(&agentpb.Result{Failure: failure(refusal)})
		}
		return v.start(c, s, in)
	})
	if err != nil {
		return progress(&agentpb.Progress{Result: &agentpb.Result{Failure: failure(err)}})
	}
	return kept.transcript.Read(ctx, progress)
}

func (v *view) start(c *channel, s setup, in *agentpb.Turn) *chatTurn {
	s.policy.ReadOnly = in.GetReadOnly()
	record := transcript.New(v.engine.config.Timings.Hold)
	t := v.engine.newTurn(turnSpec{
		setup: s,
		info:  TurnInfo{ID: in.GetId(), Owner: c.Cwd, Channel: c.Name, Chat: in.GetChat(), Sender: in.GetSender()},
		prompt: func(can acp.Capabilities) json.RawMessage {
			return promptBlocks(promptText(c.Channel, in), in.GetImages(), can)
		},
		timeout:     c.TurnTimeout,
		reportDeath: true,
	}, chatRecorder{record, v.engine.config.Secrets})
	go t.run()
	return &chatTurn{transcript: record, turn: t}
}

func (v *view) Cancel(_ context.Context, in *agentpb.CancelRequest) error {
	c, err := v.channel(in.GetChannel())
	if err != nil {
		return err
	}
	reason := cmp.Or(in.GetReason(), agentpb.CancelReason_CANCEL_REASON_COMMAND)
	kept, err := v.turns.obtain(c.key, in.GetTurn(), func() *chatTurn { return endedTurn(&agentpb.Result{Cancelled: reason}) })
	if err == nil && kept.turn != nil {
		kept.turn.cancel(reason)
	}
	return err
}

func (v *view) Answer(_ context.Context, in *agentpb.AnswerRequest) (bool, error) {
	c, err := v.channel(in.GetChannel())
	if err != nil {
		return false, err
	}
	t := v.turns.find(c.key, in.GetTurn())
	return t != nil && t.desk.Decide(in.GetRequest(), in.GetDecision()), nil
}

func (v *view) Release(_ context.Context, in *agentpb.Turns) error {
	c, err := v.channel(in.GetChannel())
	if err == nil {
		v.turns.release(c.key, in.GetIds())
	}
	return err
}

func (v *view) Keep(_ context.Context, in *agentpb.Turns) error {
	c, err := v.channel(in.GetChannel())
	if err != nil {
		return err
	}
	for _, t := range v.turns.releaseOthers(c.key, slices.Sorted(slices.Values(in.GetIds()))) {
		t.cancel(agentpb.CancelReason_CANCEL_REASON_STOPPED)
	}
	return nil
}
