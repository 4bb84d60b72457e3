package shellcmd_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/shellcmd"
)

func TestWhatAPatternCovers(t *testing.T) {
	for text, c := range map[string]struct{ covered, not []string }{
		"go test *": {
			covered: []string{"go test", "go  test ./...", `go test -run 'A|B' "./a b"`, "go test ./...\n", "go test -run 'a;b$(c)'", "go test;"},
			not: []string{
				"", "go", "go testx", "go vet", "sudo go test", "./go test", "go test; ls", "go test && ls", "go test | sh", "go test &",
				"go test\nls", "go test\rls", "go test $(ls)", "go test `ls`", `go test "$(ls)"`, "go test $X", "go test ${X:=1}", "go test $((1))",
				"go test <(ls)", "go test > a", "go test 2>&1", "go test <<< a", "X=1 go test", "! go test", "(go test)", "time go test",
				"go test {a,b}", "go test $'a'", "go test *(e:ls:)", "go test # a", "go test 'a", "go test " + strings.Repeat("a", 5000),
			},
		},
		"git status":     {covered: []string{"git status", `"git" 'status'`}, not: []string{"git status -s", "git", "'git status'"}},
		"make":           {covered: []string{"make"}, not: []string{"", "make install", "make; ls"}},
		"npm run test:*": {covered: []string{"npm run test:unit"}, not: []string{"npm run build", "npm run test:a b"}},
		"rm build/*": {
			covered: []string{"rm build/a/b", "rm build/*.o", "rm build/.cache/*"},
			not:     []string{"rm build/../a", `rm build/\../a`, "rm build/a src", "rm build/.?/a", "rm build/.*/a", "rm build/.[!a]/a"},
		},
		"cat .*":        {covered: []string{"cat .gitignore"}, not: []string{"cat ../a"}},
		"cat ../docs/*": {covered: []string{"cat ../docs/a"}},
	} {
		pattern, err := shellcmd.ParsePattern(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		for want, commands := range map[bool][]string{true: c.covered, false: c.not} {
			for _, command := range commands {
				if pattern.Covers(shellcmd.Words(command)) != want {
					t.Errorf("%q covers %q: want %v", text, command, want)
				}
			}
		}
	}
}

func TestWhatIsNoPattern(t *testing.T) {
	for _, text := range []string{"", "*", "go*", "git * status", "go test **", "a; b", "a > b", "X=1 a", "a $B"} {
		if _, err := shellcmd.ParsePattern(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}
