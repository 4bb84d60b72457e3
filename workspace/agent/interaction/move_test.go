package interaction

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// The calls have the shape that codex-acp gives a patch.
func TestWhatAMoveShows(t *testing.T) {
	p, _ := workspace(t)
	if err := os.WriteFile(filepath.Join(p.Dir, "b.txt"), []byte("precious\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const edited = "MODIFY a.txt @@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
	for _, c := range []struct{ first, second, before, after, want string }{
		{"a.txt", "c.txt", "two\n", "2\n", "a.txt → c.txt|" + edited + "|DELETE a.txt |CREATE c.txt "},
		{"a.txt", "b.txt", "two\n", "2\n", "a.txt → b.txt|" + edited + "|DELETE a.txt |OVERWRITE b.txt "},
		{"a.txt", "b.txt", "", "", "a.txt → b.txt|DELETE a.txt |OVERWRITE b.txt "},
		{".env", "c.txt", "KEY=1\n", "KEY=2\n", ".env → c.txt|MODIFY .env hidden|DELETE .env |CREATE c.txt "},
		{"pem.txt", "c.txt", "abc\n", "abd\n", "pem.txt → c.txt|MODIFY pem.txt hidden|DELETE pem.txt |CREATE c.txt "},
		// No move can be made out, but the passage may be the protected file's.
		{".env", "link", "KEY=1\n", "KEY=2\n", "|MODIFY " + filepath.Dir(p.Dir) + "/outside.txt hidden|MODIFY .env cut"},
		// The first file's diff was too large to be sent.
		{"b.txt", "a.txt", "two\n", "2\n", "|" + edited + "|MODIFY b.txt cut"},
	} {
		tool := acp.ParseTool(fmt.Sprintf(`{"kind":"edit","locations":[{"path":%q},{"path":%q}],
			"content":[{"type":"diff","path":%[2]q,"oldText":%q,"newText":%q,"_meta":{"kind":"update"}}]}`, c.first, c.second, c.before, c.after))
		shown := permission{Context: Context{Policy: p}, tool: tool}.Describe(true)
		parts := []string{strings.TrimSpace(strings.TrimPrefix(shown.GetDetail(), p.detail(tool)))}
		for _, change := range shown.GetChanges() {
			part := strings.TrimPrefix(change.GetKind().String(), "CHANGE_KIND_") + " " + change.GetPath() + " " + change.GetDiff()
			if change.GetHidden() {
				part += "hidden"
			} else if change.GetTruncated() {
				part += "cut"
			}
			parts = append(parts, part)
		}
		if got := strings.Join(parts, "|"); got != c.want {
			t.Errorf("%s and %s\nshow %q\nwant %q", c.first, c.second, got, c.want)
		}
	}
}
