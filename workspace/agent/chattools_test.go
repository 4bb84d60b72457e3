package agent

import (
	"encoding/json"
	"testing"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/tools"
)

func TestSharedConnectionReachesOnlyTheTurnThatAnnouncedTheCall(t *testing.T) {
	e := &engine{}
	announce := func(conversation, dir, input string) *turn {
		running := &turn{agent: &acp.Agent{}}
		running.agent.Info.Name, running.toolUser = "OpenCode", toolUser{conversation: conversation, dir: dir}
		running.parser.noteTool(acp.ParseTool(`{"toolCallId":"1","title":"chanfleet_send_message","status":"in_progress","rawInput":` + input + `}`))
		e.running.add(running)
		return running
	}
	first, last := announce("first", "/work", `{"text":"one"}`), announce("last", "/work", `{"text":"two"}`)
	announce("elsewhere", "/other", `{"text":"three"}`)
	madeBy := func(input string) *turn {
		found, _ := e.madeBy(tools.Use{Scope: last.toolUser.scope(), Tool: "send_message", Arguments: json.RawMessage(input)})
		return found
	}
	if madeBy(`{"text": "one"}`) != first || madeBy(`{"text":"two"}`) != last {
		t.Error("an announced call missed its turn")
	}
	if madeBy(`{"text":"three"}`) != nil || madeBy(`{"text":"four"}`) != nil {
		t.Error("a call reached a turn in another folder, or one that did not announce it")
	}
	if announce("twin", "/work", `{"text":"one"}`); madeBy(`{"text":"one"}`) != nil {
		t.Error("a call that two turns announced went to one of them")
	}
}
