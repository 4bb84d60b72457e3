package acp

import (
	"encoding/json"
	"testing"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/test/recorded"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

func TestOnlyAnUnknownSessionIsLost(t *testing.T) {
	agent := &Agent{launch: Launch{Secrets: new(redact.Set)}}
	for name, recording := range recorded.All(t) {
		var refusal jsonrpc.Error
		if err := json.Unmarshal(recording.UnknownSession, &refusal); err != nil {
			t.Fatal(err)
		}
		// OpenCode answers alike for every failure, so its sessions are never given up unasked.
		if got := Is(agent.explain(&refusal), Unloaded); got != (name != "opencode") {
			t.Errorf("%s: %s counts as an unknown session: %v", name, recording.UnknownSession, got)
		}
	}
	for _, passing := range []string{"503 Service Unavailable", "thread is in use by another process", "model not found"} {
		same(t, Is(agent.explain(&jsonrpc.Error{Code: jsonrpc.CodeInternal, Message: passing}), Refused), true)
	}
}

func TestOnlyClaudeIsToldToKeepAskingInPlanMode(t *testing.T) {
	for name, recording := range recorded.All(t) {
		var greeting Greeting
		if err := json.Unmarshal(recording.Greeting, &greeting); err != nil {
			t.Fatal(err)
		}
		same(t, sessionMeta(greeting.Info) != nil, name == "claude")
	}
}
