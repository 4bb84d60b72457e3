package interaction

import (
	"path/filepath"
	"strings"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// plan asks whether the agent may stop planning and begin. It is answered like a permission.
type plan struct {
	permission
	text string
}

func (p plan) Describe(bool) *agentpb.Interaction {
	return &agentpb.Interaction{
		Kind: agentpb.InteractionKind_INTERACTION_KIND_PLAN, Title: p.tool.Title, Tool: ToolEvent(p.tool),
		Choices: []string{bridge.Allow, bridge.Deny}, Plan: p.text, PlanMode: preset.PlanMode(p.Modes),
	}
}

func (p plan) Decided() (string, bool) {
	if p.Policy.ReadOnly || p.Policy.Mode == config.ApprovalPlan {
		return bridge.Deny, true
	}
	return bridge.Allow, p.Policy.Mode == config.ApprovalYolo
}

// readPlan reads only Markdown in a folder of plans, so that no other file reaches a chat this way.
func readPlan(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(resolved) || filepath.Ext(resolved) != ".md" || !strings.Contains(resolved, "/plans/") {
		return ""
	}
	text, _ := readText(filepath.Split(resolved))
	return text
}
