package interaction

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// optionPrefix marks a choice that names one of the agent's own options.
const optionPrefix = "option:"

// AgentOption is the choice of the agent's own option with that ID, for a client that
// shows those itself.
func AgentOption(id string) string { return optionPrefix + id }

// permission asks whether a tool may run.
type permission struct {
	Context
	tool    acp.Tool
	options []acp.Option
	// chatTool marks one of Chanfleet's own tools, whose rules the worker applies.
	chatTool bool
}

// parsePermission also finds the questions and plans that come as permission requests.
func parsePermission(params string, c Context) (Request, error) {
	var raw acp.Permission
	if err := json.Unmarshal([]byte(params), &raw); err != nil {
		return nil, jsonrpc.ErrInvalidParams
	}
	p, call := permission{Context: c, tool: c.Tool(acp.ParseTool(string(raw.ToolCall))), options: raw.Options}, gjson.ParseBytes(raw.ToolCall)
	if c.Policy.PermissionsOnly {
		return p, nil
	}
	p.chatTool = preset.IsChatTool(call.Raw)
	if list := preset.Questions(call); len(list) > 0 {
		return p.questions(list), nil
	}
	text, file := preset.Plan(p.tool, call)
	if file != "" {
		text = readPlan(file)
	}
	if text != "" {
		return plan{p, text}, nil
	}
	return p, nil
}

func (p permission) Describe(asked bool) *agentpb.Interaction {
	shown := &agentpb.Interaction{
		Kind: agentpb.InteractionKind_INTERACTION_KIND_PERMISSION, Title: p.tool.Title, Detail: p.Policy.detail(p.tool),
		Tool: ToolEvent(p.tool), Choices: []string{bridge.Allow, bridge.Deny},
	}
	if p.Policy.editsInside(p.tool) {
		shown.Choices = append(shown.Choices, bridge.AllowEdits)
	}
	if asked {
		shown.Changes, shown.Command = p.Policy.changes(p.tool), p.Policy.command(p.tool)
		if len(shown.GetChanges()) == 0 {
			shown.Detail = lines(shown.GetDetail(), editInput(p.tool))
		} else if replacesAll(p.tool) { // Where the file cannot be read, the diff has only one of the places.
			shown.Detail = lines(shown.GetDetail(), "replace_all: true")
		}
		for _, m := range p.Policy.moves(p.tool) {
			shown.Detail = lines(shown.GetDetail(), p.Policy.relative(m.from)+" → "+p.Policy.relative(m.to))
		}
	}
	if slices.ContainsFunc(shown.GetChanges(), (*agentpb.Change).GetHidden) {
		shown.Title, shown.Tool.Title = "", "" // It can quote the file.
	}
	return shown
}

// ToolEvent is a call as the log has it.
func ToolEvent(tool acp.Tool) *agentpb.Tool {
	return &agentpb.Tool{Id: tool.ID, Title: tool.Title, Kind: tool.Kind, Status: tool.Status}
}

func (p permission) Decided() (string, bool) {
	if p.chatTool {
		return bridge.Allow, true
	}
	choice := p.Policy.decide(p.tool)
	return choice, choice != ""
}

func (p permission) Resolve(outcome *agentpb.Outcome) (json.RawMessage, error) {
	var option acp.Option
	own := slices.IndexFunc(p.options, func(o acp.Option) bool { return AgentOption(o.ID) == outcome.GetChoice() })
	switch choice, by := outcome.GetChoice(), outcome.GetBy(); {
	case own >= 0:
		option = p.options[own]
	case choice == "" && by != agentpb.SettledBy_SETTLED_BY_TIMEOUT && by != agentpb.SettledBy_SETTLED_BY_POLICY:
		return json.Marshal(acp.Verdict{Outcome: option.Outcome()})
	case choice == "", choice == bridge.Allow, choice == bridge.Deny:
		option = p.once(choice == bridge.Allow)
	case choice == bridge.AllowEdits && p.Policy.editsInside(p.tool):
		option, outcome.Grant = p.once(true), bridge.GrantEdits
	default:
		return nil, ErrInvalidOption
	}
	if outcome.Choice = bridge.Deny; option.Allows() {
		outcome.Choice = bridge.Allow
	}
	return json.Marshal(acp.Verdict{Outcome: option.Outcome()})
}

// once returns the agent's option for allowing or refusing this once, or else the
// zero Option. It never picks "always": agents widen that to similar commands, and
// share it among their sessions.
func (p permission) once(allow bool) acp.Option {
	for _, option := range p.options {
		if allow && option.Kind == acp.AllowOnce && !preset.SwitchesMode(option, p.Modes) || !allow && option.Kind == acp.RejectOnce {
			return option
		}
	}
	return acp.Option{}
}
