// Package recorded has what real agents said to Chanfleet, for tests that would
// otherwise invent it. `make record-agents` writes the recordings again.
package recorded

import (
	"cmp"
	"embed"
	"encoding/json"
	"testing"
)

//go:embed testdata/*.json
var files embed.FS

// Workspace is the folder that the agents worked in.
const Workspace = "/scratch/ws"

// Agent is one agent's messages, each as JSON.
type Agent struct {
	// Greeting and Session are the results of initialize and session/new.
	Greeting, Session json.RawMessage
	// UnknownSession is the error for a load of a session that never existed.
	UnknownSession json.RawMessage
	// Command runs "echo word … word ; touch tail", and Edit writes notes.txt.
	Command, Edit Call
}

// Call is a tool call that the agent asked permission for.
type Call struct {
	// Updates came before the request.
	Updates []json.RawMessage
	Request json.RawMessage
}

// All returns the recordings by preset.
func All(t testing.TB) map[string]Agent {
	t.Helper()
	agents := map[string]Agent{}
	for _, name := range []string{"claude", "codex", "copilot", "gemini", "opencode", "qwen"} {
		var agent Agent
		data, err := files.ReadFile("testdata/" + name + ".json")
		if err = cmp.Or(err, json.Unmarshal(data, &agent)); err != nil {
			t.Fatal(err)
		}
		agents[name] = agent
	}
	return agents
}
