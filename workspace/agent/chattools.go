package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
	"github.com/chanfleet/chanfleet/workspace/agent/tools"
)

// toolUser is the conversation for which a session uses the chat tools. The zero value has none.
type toolUser struct {
	channel           channelKey
	conversation, dir string
}

func (u toolUser) scope() tools.Scope {
	return tools.NewScope(u.dir, u.channel.root, u.channel.name, u.conversation)
}

// withTools gives a conversation's session the chat tools, if its channel has them.
func (e *engine) withTools(s setup, c *channel, conversation string) setup {
	if c.ChatTools && conversation != "" {
		user := toolUser{c.key, conversation, s.ref.Dir}
		s.toolUser, s.ref.Servers = user, func(agent acp.Implementation) []acp.MCPServer {
			return e.tools.Offer(user.scope(), preset.QuestionTool(agent))
		}
	}
	return s
}

// withToolHint adds a note on the chat tools to a session's first prompt, for an agent that
// would not tell its model of them. One of the agent's own commands has to stand alone.
func (t *turn) withToolHint(agent *acp.Agent, blocks json.RawMessage) json.RawMessage {
	if t.toolUser == (toolUser{}) || !agent.Capabilities.MCP.HTTP || !preset.HidesMCPTools(agent.Info) || t.session.hinted.Load() {
		return blocks
	}
	var prompt []acp.Block
	if json.Unmarshal(blocks, &prompt) != nil || len(prompt) == 0 || strings.HasPrefix(prompt[0].Text, "/") {
		return blocks
	}
	t.session.hinted.Store(true)
	return acp.Blocks(append(prompt, acp.Text(tools.Hint()))...)
}

// announceWait is how far an agent's word of a call may lag behind the call.
const announceWait = 2 * time.Second

// toolTurn finds the turn that a use of a chat tool belongs to.
func (e *engine) toolTurn(ctx context.Context, use tools.Use) (tools.Turn, error) {
	t, err := backoff.Retry(ctx, func() (*turn, error) { return e.madeBy(use) },
		backoff.WithBackOff(backoff.NewConstantBackOff(announceWait/100)), backoff.WithMaxElapsedTime(announceWait))
	if err != nil {
		return tools.Turn{}, err
	}
	return tools.Turn{
		Calls: &t.toolCalls, Done: t.ctx.Done(), Ask: t.request,
		Publish: func(event *agentpb.Event) { t.log.Add(sessionlog.Entry{Event: event}) },
	}, nil
}

func (e *engine) madeBy(use tools.Use) (*turn, error) {
	switch turns := slices.DeleteFunc(e.running.list(), func(t *turn) bool { return !t.made(use) }); len(turns) {
	case 0:
		return nil, errors.New("the chat tools work only while you answer a message")
	case 1:
		return turns[0], nil
	default:
		return nil, backoff.Permanent(errors.New("another conversation made the same call just now, so nothing was done; try again"))
	}
}

// made reports whether a use can be this turn's. An agent that keeps one connection for a
// folder presents the credential of whichever session it opened there last. Its call then
// counts only for the turn that has announced that very call.
func (t *turn) made(use tools.Use) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.agent == nil || t.toolUser == (toolUser{}) {
		return false
	}
	scope := t.toolUser.scope()
	if !preset.SharesMCPServers(t.agent.Info) {
		return scope == use.Scope
	}
	for _, call := range t.parser.tools {
		if scope.Folder == use.Scope.Folder && preset.Announces(call, use) {
			return true
		}
	}
	return false
}

// isReturned is true of a chat call that a worker must not carry out again.
func (t *turn) isReturned(event *agentpb.Event) bool {
	call := event.GetChatCall()
	return call != nil && !t.toolCalls.Waiting(call.GetId())
}

func (b *workerBridge) Return(_ context.Context, in *agentpb.ChatResult) (*emptypb.Empty, error) {
	t, err := b.turn(in.GetChannel(), in.GetTurn())
	if t != nil {
		t.toolCalls.Return(in)
	}
	return &emptypb.Empty{}, err
}
