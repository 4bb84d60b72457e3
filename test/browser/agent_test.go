//go:build browser

package browser

import (
	"os"
	"path/filepath"
	"testing"
)

// test/agents/console.mjs runs this test beside a daemon with a real agent, whose mock
// model has the scripts that the messages name.
func TestRealAgent(t *testing.T) {
	link, workspace := os.Getenv("CHANFLEET_TEST_LINK"), os.Getenv("CHANFLEET_TEST_WORKSPACE")
	if link == "" {
		t.Skip("`make browser` runs it with a real agent")
	}
	p := open(t, link)
	p.see(".chat-head", "connected")
	p.say("@@run edits")
	p.see(".open .added", "first line")
	p.screenshot("real-edit")
	p.pressOnArrival(".open", "Allow")
	p.click(".open button.primary", "Allow")
	p.see(".open .added", "second line")
	p.until("window.swallowed")
	p.click(".open button", "Deny")
	p.see(".log .steps", "2 steps")
	for name, want := range map[string]string{"first.txt": "first line\n", "second.txt": ""} {
		if got, _ := os.ReadFile(filepath.Join(workspace, name)); string(got) != want {
			t.Errorf("%s holds %q", name, got)
		}
	}

	p.say("@@run question")
	p.click(".question label", "Postgres")
	p.click(".question label", "Redis")
	p.screenshot("real-question")
	p.click(".question button", "Send answer")
	p.until(matches(".log .agent", "tool said") + ".some(e => /Postgres.*Redis/.test(e.innerText) && !e.innerText.includes('SQLite'))")

	p.say("@@run plan")
	p.see(".open li", "Measure first")
	p.fill(".open [name=comment]", "Leave the API alone")
	p.screenshot("real-plan")
	p.click(".open button", "Send back")
	p.until(matches(".log .agent", "Denied") + ".some(e => e.innerText.includes('Leave the API alone'))")
}
