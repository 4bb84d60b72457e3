package interaction

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/recorded"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func recordedPermission(t *testing.T, call recorded.Call) permission {
	t.Helper()
	var announced acp.Tool
	for _, update := range call.Updates {
		announced = announced.Merge(acp.ParseTool(string(update)))
	}
	request, err := parsePermission(string(call.Request), Context{
		Policy: Policy{Mode: config.ApprovalAutoEdit, Dir: recorded.Workspace}, Tool: announced.Merge,
	})
	if err != nil {
		t.Fatal(err)
	}
	return request.(permission)
}

func TestRealAgentsRequests(t *testing.T) {
	for name, recording := range recorded.All(t) {
		command, edit := recordedPermission(t, recording.Command), recordedPermission(t, recording.Edit)
		if detail := command.Describe(true).GetDetail(); !strings.HasPrefix(detail, "echo "+strings.Repeat("word ", 120)+"; touch tail") {
			t.Errorf("%s's command shows as %q", name, detail)
		}
		shown := edit.Describe(true)
		if changes := shown.GetChanges(); shown.GetDetail() != "notes.txt" || len(changes) != 1 || changes[0].GetPath() != "notes.txt" ||
			changes[0].GetKind() != agentpb.ChangeKind_CHANGE_KIND_CREATE || !strings.HasSuffix(changes[0].GetDiff(), "@@\n+new\n") {
			t.Errorf("%s's edit shows as %v", name, shown)
		}
		if command.Describe(true).GetCommand() == nil {
			t.Errorf("no grant could cover %s's command", name)
		}
		_, commandDecided := command.Decided()
		if choice, _ := edit.Decided(); commandDecided || choice != bridge.Allow {
			t.Errorf("%s: auto-edit must ask for the command, and allow the edit", name)
		}
		for _, p := range []permission{command, edit} {
			if p.once(true).Kind != acp.AllowOnce || p.once(false).Allows() {
				t.Errorf("%s would get %v for a yes and %v for a no", name, p.once(true), p.once(false))
			}
		}
	}
}
