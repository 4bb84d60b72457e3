package interaction

import (
	"testing"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func TestAutoEditNeedsEveryFileInside(t *testing.T) {
	p := Policy{Mode: config.ApprovalAutoEdit, Dir: "/nowhere"}
	for _, tool := range []acp.Tool{
		{Kind: "edit"},
		{Kind: "edit", Paths: []string{"a", "/etc/passwd"}},
		{Kind: "edit", Paths: []string{"a"}, Command: "sed -i"},
		{Kind: "delete", Paths: []string{"a"}},
	} {
		if p.decide(tool) != "" {
			t.Errorf("%+v is not asked", tool)
		}
	}
	if p.decide(acp.Tool{Kind: "edit", Paths: []string{"a", "b"}}) != bridge.Allow {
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

func TestAnApprovalNeverLeavesTheAskingMode(t *testing.T) {
	p := permission{options: []acp.Option{
		{ID: "proceed_always", Kind: acp.AllowAlways}, {ID: "restore_previous", Kind: acp.AllowOnce},
		{ID: "acceptEdits", Kind: acp.AllowOnce}, {ID: "default", Kind: acp.AllowOnce},
	}}
	p.Modes = acp.Menu{Current: "default", Choices: []acp.Choice{{ID: "default"}, {ID: "acceptEdits"}}}
	if got := p.once(true).ID; got != "default" {
		t.Errorf("chose %q", got)
	}
}
