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

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
)

// Bridge returns the runtime as the worker of these channels may use it. It holds
// no state and needs no closing: turns belong to the Runtime.
func (r *Runtime) Bridge(channels []config.Channel) agentpb.AgentsServer {
	r.engine.pool.Refresh()
	b := &workerBridge{engine: r.engine, turns: r.chats, channels: map[string]*channel{}}
	for _, settings := range channels {
		c := &channel{Channel: settings, key: channelKey{settings.Cwd, settings.Name}}
		c.targets = map[string]pool.Target{"": pool.NewTarget(settings.Cwd, settings.Agent)}
		for _, workspace := range settings.Workspaces {
			c.targets[workspace.Name] = pool.NewTarget(workspace.Dir, settings.Agent)
		}
		b.channels[settings.Name] = c
	}
	return b
}

// workerBridge implements agentpb.AgentsServer.
type workerBridge struct {
	agentpb.UnsafeAgentsServer // Both ends are of one version, so no call can be missing.
	engine                     *engine
	turns                      *chatTurns
	channels                   map[string]*channel
}

type channel struct {
	config.Channel
	key     channelKey
	targets map[string]pool.Target // by the workspace's name
}

func workspacesOf(c config.Channel) []config.Workspace {
	return append([]config.Workspace{{Dir: c.Cwd}}, c.Workspaces...)
}

func (b *workerBridge) channel(name string) (*channel, error) {
	if c := b.channels[name]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("channel %q does not belong to this worker", name)
}

// setup checks a worker's wishes against the daemon's own settings.
func (b *workerBridge) setup(c *channel, s *agentpb.Session) (setup, error) {
	target, listed := c.targets[s.GetWorkspace()]
	if !listed {
		return setup{}, refused(lang.M("This channel may not use a workspace named %q. `/workspace list` shows those that it may.", s.GetWorkspace()))
	}
	dir, inside := folderIn(target.Root, s.GetDir())
	if !inside {
		return setup{}, acp.NewProblem(acp.Refused, lang.M("This conversation's folder is gone, or is not inside its workspace."), s.GetDir())
	}
	return b.engine.withTools(setup{
		ref:      pool.Ref{Target: target, Dir: dir, ID: s.GetId()},
		policy:   interaction.Policy{Mode: c.ApprovalMode, Home: b.engine.config.Home, Dir: dir},
		language: c.Language,
		mode:     s.GetMode(),
		model:    cmp.Or(s.GetModel(), c.Model),
	}, c, s.GetConversation()), nil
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

func (b *workerBridge) Open(ctx context.Context, in *agentpb.Session) (*agentpb.Opened, error) {
	c, err := b.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	s, err := b.setup(c, in)
	if err == nil {
		s.ref.ID, err = b.engine.pool.Open(ctx, s.ref)
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return &agentpb.Opened{Failure: failureIn(c.Language, err)}, nil
	}
	return &agentpb.Opened{Id: s.ref.ID}, nil
}

func (b *workerBridge) Close(_ context.Context, in *agentpb.Session) (*emptypb.Empty, error) {
	c, err := b.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	if target, listed := c.targets[in.GetWorkspace()]; listed {
		b.engine.pool.Forget(target.Root, in.GetId())
	}
	return &emptypb.Empty{}, nil
}

func (b *workerBridge) Options(ctx context.Context, in *agentpb.Session) (*agentpb.SessionOptions, error) {
	c, err := b.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	var options *agentpb.SessionOptions
	s, err := b.setup(c, in)
	if err == nil {
		options, err = b.engine.options(ctx, s)
	}
	if err != nil {
		return &agentpb.SessionOptions{Failure: failureIn(c.Language, err)}, ctx.Err()
	}
	return options, nil
}

func (b *workerBridge) Run(in *agentpb.Turn, stream grpc.ServerStreamingServer[agentpb.Progress]) error {
	c, err := b.channel(in.GetSession().GetChannel())
	if err != nil {
		return err
	}
	if in.GetId() == "" {
		return errors.New("the turn has no ID")
	}
	s, refusal := b.setup(c, in.GetSession())
	s.policy.ReadOnly = in.GetReadOnly()
	kept, err := b.turns.obtain(c.key, in.GetId(), func() chatTurn {
		if refusal != nil {
			return chatTurn{result: &agentpb.Result{Failure: failureIn(c.Language, refusal)}}
		}
		if in.GetUnprompted() {
			return chatTurn{result: &agentpb.Result{Failure: failureIn(c.Language, refused(lang.M("The agent was working by itself, and a restart has interrupted it.")))}}
		}
		t := b.engine.newTurn(turnSpec{
			setup: s, timeout: c.TurnTimeout, reportDeath: true,
			replyTo: replyTo{b.turns, c.key, in.GetSession(), in.GetAddress()},
			info:    TurnInfo{ID: in.GetId(), Owner: c.Cwd, Channel: c.Name, Chat: in.GetChat(), Sender: in.GetSender(), SenderName: in.GetSenderName(), Excerpt: in.GetExcerpt()},
			prompt: func(can acp.Capabilities) json.RawMessage {
				return promptBlocks(promptText(c.Channel, in), in.GetImages(), can)
			},
		})
		go t.run()
		return chatTurn{turn: t}
	})
	if in.GetUnprompted() {
		b.turns.claim(c.key, in.GetId())
	}
	if kept.turn == nil {
		return stream.Send(&agentpb.Progress{Result: cmp.Or(kept.result, &agentpb.Result{Failure: failureIn(c.Language, err)})})
	}
	if kept.unprompted != nil {
		if refusal != nil {
			kept.turn.cancel(agentpb.CancelReason_CANCEL_REASON_STOPPED)
		}
		kept.unprompted.attach(s.policy)
	}
	return kept.turn.log.Read(stream.Context(), func(step *agentpb.Progress) error {
		// A worker that takes the turn over must not ask what has been answered since.
		step.Events = slices.DeleteFunc(step.GetEvents(), func(e *agentpb.Event) bool {
			asked := e.GetInteraction()
			return kept.turn.isReturned(e) || asked != nil && asked.GetOutcome() == nil && !slices.Contains(kept.turn.pending.List(), asked)
		})
		return stream.Send(step)
	})
}

func (b *workerBridge) Pending(_ context.Context, in *agentpb.Turns) (*agentpb.Interactions, error) {
	list := &agentpb.Interactions{}
	for _, id := range in.GetIds() {
		if t, err := b.turn(in.GetChannel(), id); err != nil {
			return nil, err
		} else if t != nil {
			list.Pending = append(list.Pending, t.pending.List()...)
		}
	}
	return list, nil
}

func (b *workerBridge) Cancel(_ context.Context, in *agentpb.CancelRequest) (*emptypb.Empty, error) {
	c, err := b.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	reason := cmp.Or(in.GetReason(), agentpb.CancelReason_CANCEL_REASON_COMMAND)
	kept, err := b.turns.obtain(c.key, in.GetTurn(), func() chatTurn { return chatTurn{result: &agentpb.Result{Cancelled: reason}} })
	if err == nil && kept.turn != nil {
		kept.turn.cancel(reason)
	}
	return &emptypb.Empty{}, err
}

// turn returns nil for one that has not begun or has been released.
func (b *workerBridge) turn(channel, id string) (*turn, error) {
	c, err := b.channel(channel)
	if err != nil {
		return nil, err
	}
	return b.turns.find(c.key, id), nil
}

func (b *workerBridge) Answer(_ context.Context, in *agentpb.AnswerRequest) (*agentpb.Answered, error) {
	t, err := b.turn(in.GetChannel(), in.GetTurn())
	return &agentpb.Answered{Accepted: t != nil && in.GetOutcome() != nil && t.pending.Answer(in.GetInteraction(), in.GetOutcome()) == nil}, err
}

func (b *workerBridge) Release(_ context.Context, in *agentpb.Turns) (*emptypb.Empty, error) {
	c, err := b.channel(in.GetChannel())
	if err == nil {
		b.turns.release(c.key, in.GetIds())
	}
	return &emptypb.Empty{}, err
}

func (b *workerBridge) Keep(_ context.Context, in *agentpb.Turns) (*emptypb.Empty, error) {
	c, err := b.channel(in.GetChannel())
	if err != nil {
		return nil, err
	}
	for _, t := range b.turns.release(c.key, b.turns.others(c.key, in.GetIds())) {
		t.cancel(agentpb.CancelReason_CANCEL_REASON_STOPPED)
	}
	return &emptypb.Empty{}, nil
}
