package preset_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

func TestOnlyGeminisEmptyDuplicateIsRemoved(t *testing.T) {
	home := t.TempDir()
	gittest.Shell(t, home, `mkdir -p .gemini/tmp/ws/chats; cd .gemini/tmp/ws/chats
		for name in 1-aaaaaaaa 2-aaaaaaaa 3-aaaaaaaa 4-bbbbbbbb; do echo '{"type":"user"}' >session-$name.jsonl; done
		echo '{"type":"gemini"}' >>session-3-aaaaaaaa.jsonl`)
	gemini := preset.Command{Name: "gemini", Env: []string{"HOME=" + home}}
	gemini.Reopened("aaaaaaaa-0000")
	gemini.Reopened("bbbbbbbb-0000")
	const want = "session-1-aaaaaaaa.jsonl session-3-aaaaaaaa.jsonl session-4-bbbbbbbb.jsonl"
	if got := gittest.Shell(t, home, "cd .gemini/tmp/ws/chats; echo *"); got != want {
		t.Errorf("left: %s", got)
	}
}
