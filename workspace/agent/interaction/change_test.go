package interaction

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// workspace has a few files, and a link to one outside.
func workspace(t testing.TB) (p Policy, outside string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	p.Dir, outside = filepath.Join(root, "ws"), filepath.Join(root, "outside.txt")
	err = errors.Join(err, os.Mkdir(p.Dir, 0o700), os.WriteFile(outside, []byte("private\n"), 0o600), os.Symlink(outside, filepath.Join(p.Dir, "link")))
	for name, text := range map[string]string{"a.txt": "one\ntwo\nthree\n", ".env": "KEY=1\n", "pem.txt": "-----BEGIN PRIVATE KEY-----\nabc\n"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(p.Dir, name), []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return p, outside
}

func TestWhatAnEditShows(t *testing.T) {
	p, outside := workspace(t)
	diff := func(path, rest string) string {
		return fmt.Sprintf(`{"kind":"edit","content":[{"type":"diff","path":%q,%s}]}`, p.absolute(path), rest)
	}
	for call, want := range map[string]string{
		diff("a.txt", `"oldText":"two","newText":"2"`):                                    "MODIFY a.txt @@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n",
		diff("a.txt", `"oldText":null,"newText":"one\n"`):                                 "MODIFY a.txt @@ -1,3 +1 @@\n one\n-two\n-three\n",
		diff("b/c.txt", `"oldText":"","newText":"x\n"`):                                   "CREATE b/c.txt @@ -0,0 +1 @@\n+x\n",
		diff("link", `"newText":"x\n"`):                                                   "OVERWRITE " + outside + " @@ -0,0 +1 @@\n+x\n",
		diff(".env", `"oldText":"KEY=1","newText":"KEY=2"`):                               "MODIFY .env hidden",
		diff("pem.txt", `"oldText":"abc","newText":"abd"`):                                "MODIFY pem.txt hidden",
		diff("/nowhere/.ssh/config", `"oldText":"a","newText":"b"`):                       "MODIFY /nowhere/.ssh/config hidden",
		`{"kind":"delete","locations":[{"path":"a.txt"}]}`:                                "DELETE a.txt @@ -1,3 +0,0 @@\n-one\n-two\n-three\n",
		`{"kind":"edit","rawInput":{"path":".env","diff":"--- a\n@@ -1 +1 @@\n-KEY=1"}}`:  "MODIFY .env hidden",
		`{"kind":"edit","rawInput":{"path":"a.txt","old_str":"three\n","new_str":"3\n"}}`: "MODIFY a.txt @@ -1,3 +1,3 @@\n one\n two\n-three\n+3\n",
	} {
		change := p.changes(acp.ParseTool(call))[0]
		got := strings.TrimPrefix(change.GetKind().String(), "CHANGE_KIND_") + " " + change.GetPath() + " " + change.GetDiff()
		if change.GetHidden() {
			got += "hidden"
		}
		if got != want {
			t.Errorf("%s\nshows %q\nwant  %q", call, got, want)
		}
	}
}

func TestAnEditWithNoDiffShowsItsInput(t *testing.T) {
	p, _ := workspace(t)
	for input, want := range map[string]string{
		`"path":"a.txt","edits":[{"old_string":"one","new_string":"1"}]`:    "a.txt\n" + `edits: [{"old_string":"one","new_string":"1"}]`,
		`"path":"a.txt","insert_line":1,"insert_text":"x"`:                  "a.txt\ninsert_line: 1\ninsert_text: x",
		`"path":"a.txt","insert_line":1,"new_str":"x"`:                      "a.txt\ninsert_line: 1\nnew_str: x",
		`"path":"a.txt","old_str":"two"`:                                    "a.txt\nold_str: two",
		`"path":"a.txt","cell_id":"7","edit_mode":"delete","new_source":""`: "a.txt\ncell_id: 7\nedit_mode: delete\nnew_source: ",
		`"command":"create","path":"b.txt","file_text":"x"`:                 "create\npath: b.txt\nfile_text: x",
		`"path":".env","insert_line":1,"insert_text":"KEY=2"`:               ".env hidden",
		`"path":"pem.txt","old_str":"abc"`:                                  "pem.txt hidden",
		`"path":"pem.txt","old_str":"abc ","new_str":"abd"`:                 "pem.txt hidden",
		`"path":"pem.txt","diff":"@@ -2 +2 @@\n-abc\n+abd"`:                 "pem.txt hidden",
	} {
		shown := permission{Context: Context{Policy: p}, tool: acp.ParseTool(`{"kind":"edit","rawInput":{` + input + `}}`)}.Describe(true)
		parts := []string{shown.GetDetail()}
		for _, change := range shown.GetChanges() {
			if parts = append(parts, change.GetDiff()); change.GetHidden() {
				parts = append(parts, " hidden")
			}
		}
		if got := strings.Join(parts, ""); got != want {
			t.Errorf("%s\nshows %q\nwant  %q", input, got, want)
		}
	}
}

// OpenCode first asks for the folder of a file outside, with the edit's input and the kind "other".
func TestNoKindOfCallShowsAProtectedFilesText(t *testing.T) {
	p, _ := workspace(t)
	for path, want := range map[string]string{"/nowhere/.ssh/config": "[redacted]", "/nowhere/notes": "Host a"} {
		tool := acp.ParseTool(`{"kind":"other","rawInput":{"filePath":"` + path + `","oldString":"Host a"}}`)
		if got, want := p.detail(tool), "filePath: "+path+"\noldString: "+want; got != want {
			t.Errorf("shows %q, want %q", got, want)
		}
	}
}

func TestAnEditNamesTheFileThatALinkLeadsTo(t *testing.T) {
	p, outside := workspace(t)
	above := filepath.Dir(outside)
	for name, target := range map[string]string{"up": "..", "dangling": "up/missing", "notes": ".env", "alias": "a.txt", "loop": "missing/../loop"} {
		if err := os.Symlink(target, filepath.Join(p.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"up/new/file": above + "/new/file", "dangling": above + "/missing", "notes": ".env", "alias": "alias", "loop": "loop",
	} {
		if got := p.detail(acp.Tool{Kind: "edit", Paths: []string{path}}); got != want {
			t.Errorf("%s shows as %s, want %s", path, got, want)
		}
	}
}

func TestAHugeDiffSaysThatItIsCut(t *testing.T) {
	p, _ := workspace(t)
	change := p.changes(acp.Tool{Diffs: []acp.Diff{{Path: "new", New: strings.Repeat("é", maxDiff)}}})[0]
	if !change.GetTruncated() || len(change.GetDiff()) > maxDiff {
		t.Errorf("%d bytes, truncated: %v", len(change.GetDiff()), change.GetTruncated())
	}
}

func TestWhichCallsAreTheSameCommand(t *testing.T) {
	p := Policy{Dir: "/ws"}
	parse := func(input string) acp.Tool { return acp.ParseTool(`{"kind":"execute",` + input + `}`) }
	prose := func(text string) string {
		return `"title":"make a","content":[{"type":"content","content":{"type":"text","text":"` + text + `"}}]`
	}
	plain := p.command(parse(`"rawInput":{"command":"make a"}`))
	for input, same := range map[string]bool{
		`"rawInput":{"command":"make a","description":"Build","timeout":5,"cwd":"/ws"}`: true,
		`"rawInput":{"command":"make a","commands":["make a"]}`:                         true,
		prose("[current working directory /ws] (Build)"):                                true,
		prose("[in /etc] (Build)"):                                                      false,
		`"rawInput":{"command":"make a","cwd":"/etc"}`:                                  false,
		`"rawInput":{"command":"make a","dangerouslyDisableSandbox":true}`:              false,
		`"rawInput":{"command":"make a","commands":["rm"]}`:                             false,
	} {
		got := p.command(parse(input))
		if (got.GetDigest() == plain.GetDigest()) != same || slices.Equal(got.GetWords(), []string{"make", "a"}) != same {
			t.Errorf("%s gives %v", input, got)
		}
	}
	if elsewhere := (Policy{Dir: "/other"}).command(parse(`"rawInput":{"command":"make a"}`)); elsewhere.GetDigest() == plain.GetDigest() {
		t.Error("a grant would hold in another workspace")
	}
	if p.command(acp.ParseTool(`{"kind":"other","rawInput":{"command":"make a"}}`)) != nil {
		t.Error("a grant would cover a tool that is no shell")
	}
}

func TestOnlyAPlansFileIsReadAsOne(t *testing.T) {
	p, outside := workspace(t)
	plans := filepath.Join(p.Dir, "plans")
	err := errors.Join(os.Mkdir(plans, 0o700), os.WriteFile(plans+"/a.md", []byte("# Plan"), 0o600), os.Symlink(outside, plans+"/b.md"))
	if got := readPlan(plans+"/a.md") + readPlan(plans+"/b.md") + readPlan(outside); got != "# Plan" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

func BenchmarkDiff(b *testing.B) {
	p, _ := workspace(b)
	for _, c := range []struct{ lines, every int }{{100, 50}, {100_000, 50}, {10_000, 1}} {
		var before, after strings.Builder
		for i := range c.lines {
			fmt.Fprintln(&before, "line", i)
			if i%c.every == 0 {
				after.WriteString("new ")
			}
			fmt.Fprintln(&after, "line", i)
		}
		tool := acp.Tool{Diffs: []acp.Diff{{Path: "big", Old: new(before.String()), New: after.String()}}}
		b.Run(fmt.Sprint(c.lines/c.every, " of ", c.lines, " lines"), func(b *testing.B) {
			for b.Loop() {
				p.changes(tool)
			}
		})
	}
}
