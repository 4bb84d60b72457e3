package render_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestCodeInProseKeepsEveryCharacter(t *testing.T) {
	for _, text := range []string{
		"It takes 3~5 or 7~9 days, from HEAD~3..HEAD~1",
		"需要3~5天，或7~9天",
		"Edit pkg/__init__.py, src/__tests__/a.ts and the __repr__ method",
		"2*3*4 = 24, (a+b)*(c+d)*(e+f), x**2 + y**2",
		"char *p = a*b",
		"SELECT COUNT(*), COUNT(*) FROM t",
		`Allow "*" or "*", ^.*$ or ^.*$`,
		"Match src/**/*.ts and lib/**/*.js",
		"Match *.go, **/*.md, dist/* and dist/**",
		"Ignore **/node_modules/** and pages/_app, not class_",
		"匹配*.go和*.md文件",
		`Open C:\Users\me\.config\_cache\*.go or \\server\share\.git`,
		`It matches ^\d+\.\d+$`,
		"Call handlers[name](request) and steps[0]()",
		"See[^1].\n\n[^1]: Knuth.",
	} {
		if got := only(t, text, "", chat.TelegramHTML).Plain; got != text {
			t.Errorf("\n got %s\nwant %s", got, text)
		}
	}
}

func TestMarksAroundWordsStillFormat(t *testing.T) {
	for markdown, want := range map[string]string{
		`*a*, (*b*) "_c_" *"d"* *e.*) well-*f*`:   `<i>a</i>, (<i>b</i>) "<i>c</i>" <i>"d"</i> <i>e.</i>) well-<i>f</i>`,
		"**.env** **/stop** **src/** **a**/**b**": "<b>.env</b> <b>/stop</b> <b>src/</b> <b>a</b>/<b>b</b>",
		"__two words__ ~~gone~~ **_both_** **2**": "<b>two words</b> <s>gone</s> <b><i>both</i></b> <b>2</b>",
		`**C:\dir\.x** C:\a&amp; \*b\* c\\.d`:     `<b>C:\dir\.x</b> C:\a&amp; *b* c\.d`,
		"[main.go:12](/w/main.go:12)":             "main.go:12 (/w/main.go:12)",
	} {
		if got := only(t, markdown, "", chat.TelegramHTML).Text; got != want {
			t.Errorf("%s\n got %s\nwant %s", markdown, got, want)
		}
	}
}

func TestWhatFollowsAFencesLanguageIsShown(t *testing.T) {
	for markdown, want := range map[string]string{
		"```go title=main.go\nx\n```": "title=main.go\n\n" + `<pre><code class="language-go">x</code></pre>`,
		"Run:\n```sh make test\n```":  "Run:\n\nmake test",
	} {
		if got := only(t, markdown, "", chat.TelegramHTML).Text; got != want {
			t.Errorf("%q\n got %q\nwant %q", markdown, got, want)
		}
	}
}
