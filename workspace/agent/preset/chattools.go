package preset

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/tools"
)

// IsChatTool reports whether the tool call of a permission request, in JSON, is for one of
// the chat tools. It goes by what Claude, Qwen and Gemini put in _meta, since a model can
// word a title. OpenCode and Copilot say nothing there, so their presets allow the tools.
func IsChatTool(call string) bool {
	meta := gjson.Get(call, "_meta")
	for _, name := range append(tools.Names(), tools.AskQuestion) {
		qualified := "mcp__" + tools.Name + "__" + name
		if meta.Get("claudeCode.toolName").Str == qualified || meta.Get("toolName").Str == qualified ||
			meta.Get("gemini-cli.mcp.server_name").Str == tools.Name && meta.Get("gemini-cli.mcp.tool_name").Str == name {
			return true
		}
	}
	return false
}

// QuestionTool is the name under which an agent gets ask_user. Under ACP, Gemini drops every tool of that name.
func QuestionTool(agent acp.Implementation) string {
	if containsAny(agent.Name, "gemini") {
		return tools.AskQuestion
	}
	return tools.AskUser
}

// HidesMCPTools is true of an agent whose model learns of a session's MCP tools only by searching.
// Qwen's would then set a reminder with its own timer, which ends with the process.
func HidesMCPTools(agent acp.Implementation) bool { return containsAny(agent.Name, "qwen", "codex") }

// SharesMCPServers is true of an agent that keeps one server of a name for all its sessions in a folder.
func SharesMCPServers(agent acp.Implementation) bool {
	return strings.EqualFold(agent.Name, "OpenCode")
}

// Announces reports whether a call of such an agent is that use of a chat tool.
func Announces(call acp.Tool, use tools.Use) bool {
	return call.Title == tools.Name+"_"+use.Tool && call.HasInput(use.Arguments)
}
