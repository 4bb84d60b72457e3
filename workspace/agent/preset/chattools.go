package preset

import (
	"strings"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// ChatTool returns the name of the chat tool that a call uses, or "".
func ChatTool(call acp.Tool) string {
	if name, ok := strings.CutPrefix(call.Title, "chanfleet_"); ok {
		return name
	}
	return ""
}

// SharesMCPServers is true of an agent that keeps one server of a name for all its sessions in a folder.
func SharesMCPServers(agent acp.Implementation) bool { return containsAny(agent.Name, "opencode") }
