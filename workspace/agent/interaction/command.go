package interaction

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/shellcmd"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// waitArguments say how the agent waits for a command, and not what that does.
var waitArguments = []string{"timeout", "timeout_ms", "initial_wait", "is_background", "run_in_background"}

// command identifies what a call runs, for grants. It is nil if the call is no command.
func (p Policy) command(tool acp.Tool) *agentpb.Command {
	line := tool.Command
	extras := slices.DeleteFunc(p.unexplained(tool), func(a acp.Argument) bool { return slices.Contains(waitArguments, a.Name) })
	if line == "" && len(tool.Arguments) == 0 {
		if line = tool.Title; !preset.RunsIn(tool, p.Dir) {
			extras = append(extras, acp.Argument{Value: tool.Description})
		}
	}
	// Another kind of tool can have an argument named "command" that no shell here runs.
	if tool.Kind != "execute" || line == "" {
		return nil
	}
	slices.SortFunc(extras, func(a, b acp.Argument) int { return strings.Compare(a.Name, b.Name) })
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", p.Dir, line, extras))
	command := &agentpb.Command{Digest: hex.EncodeToString(digest[:])}
	if len(extras) == 0 {
		command.Words = shellcmd.Words(line)
	}
	return command
}
