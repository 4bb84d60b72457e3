package interaction

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func menu(ids string) acp.Menu {
	var m acp.Menu
	for id := range strings.FieldsSeq(ids) {
		m.Choices = append(m.Choices, acp.Choice{ID: id, Name: id})
	}
	return m
}

func TestAskingMode(t *testing.T) {
	for offered, want := range map[string]string{
		"plan default auto-edit auto yolo":  "default",
		"agent-full-access agent read-only": "read-only",
		"auto smart_approve approve chat":   "approve",
		"build plan":                        "build",
		"bypassPermissions plan careful":    "careful",
		"yolo plan":                         "plan",
		"":                                  "",
	} {
		if got := (Policy{Mode: config.ApprovalYolo}).AgentMode(menu(offered)); got != want {
			t.Errorf("of %q, got %q, want %q", offered, got, want)
		}
	}
}

func TestOptionNeverLeavesTheAskingMode(t *testing.T) {
	r := Request{Tool: acp.Tool{Kind: "switch_mode"}, Modes: menu("default acceptEdits")}
	r.Modes.Current = "default"
	r.Raw.Options = []acp.Option{
		{ID: "proceed_always", Kind: acp.AllowAlways}, {ID: "restore_previous", Kind: acp.AllowOnce},
		{ID: "acceptEdits", Kind: acp.AllowOnce}, {ID: "default", Kind: acp.AllowOnce},
	}
	if got := r.option(true).ID; got != "default" {
		t.Errorf("chose %q", got)
	}
}

func TestAutoEditNeedsEveryFileInside(t *testing.T) {
	p := Policy{Mode: config.ApprovalAutoEdit, Dir: "/nowhere"}
	for _, tool := range []acp.Tool{
		{Kind: "edit"},
		{Kind: "edit", Paths: []string{"a", "/etc/passwd"}},
		{Kind: "edit", Paths: []string{"a"}, Command: "sed -i"},
		{Kind: "delete", Paths: []string{"a"}},
	} {
		if p.rule(tool) != ask {
			t.Errorf("%+v is not asked", tool)
		}
	}
	if p.rule(acp.Tool{Kind: "edit", Paths: []string{"a", "b"}}) != allow {
		t.Error("an edit inside is not allowed")
	}
}

func TestIDsDoNotRepeat(t *testing.T) {
	ids, seen := NewIDs(), map[string]bool{}
	for range 200_000 {
		id := ids.next()
		if len(id) != 6 || seen[id] {
			t.Fatalf("got %q after %d", id, len(seen))
		}
		seen[id] = true
	}
}
