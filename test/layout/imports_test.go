// Package layout_test holds the import directions that the design depends on.
package layout_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const features = `^\./worker/(identity|control|permission|task|progress|media|pairing|history|contacts|webhook|loop|memory|budget|binding|option|aside)$`

func TestImportDirections(t *testing.T) {
	const module = "github.com/chanfleet/chanfleet/"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range []struct{ from, to, except, why string }{
		{`^\./cmd/serve$`, `^\./worker|sqlite`, `^\./worker/chat$`, "the daemon knows neither the flow nor the store"},
		{`^\./cmd/channel-worker$`, `^\./(workspace|manager|routes|supervisor|daemon)`, `^$`, "a worker gets its settings and agents from the daemon"},
		{`^\./worker/chat$`, `^[a-z.]*\.[a-z]*/`, `^$`, "the adapter contract needs only the standard library"},
		{`^\./worker/adapter/`, `^\./worker/`, `^\./worker/(chat|render|adapter)`, "adapters know nothing of the flow"},
		{features, features, `^$`, "features never import each other"},
		{`^\./worker/(turn|outbox|gate|router|command|store|render|link)$`, features + `|^\./worker/adapter`, `^$`, "mechanisms know no feature and no platform"},
		{`^\./cmd/`, `^\./test/`, `^$`, "test code is not shipped"},
	} {
		from, to, except := regexp.MustCompile(rule.from), regexp.MustCompile(rule.to), regexp.MustCompile(rule.except)
		checked := 0
		for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "./")) {
			packages := strings.Fields(line)
			if !from.MatchString(packages[0]) {
				continue
			}
			checked++
			for _, dependency := range packages[1:] {
				if to.MatchString(dependency) && !except.MatchString(dependency) {
					t.Errorf("%s depends on %s, but %s", packages[0], dependency, rule.why)
				}
			}
		}
		if checked == 0 {
			t.Errorf("no package matches %s", rule.from)
		}
	}
}
