// Package layout_test holds the import directions, which follow from the folders.
package layout_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestImportDirections(t *testing.T) {
	const module = "github.com/chanfleet/chanfleet/"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range []struct{ from, to, except, why string }{
		{`^\./cmd/serve$`, `^\./worker|sqlite`, `^\./worker/chat$`, "the daemon knows neither the flow nor the store"},
		{`^\./cmd/channel-worker$`, `^\./(workspace|manager|routes|supervisor|internal/daemon)`, `^$`, "a worker gets its settings and agents from the daemon"},
		{`^\./manager`, `^\./routes`, `^$`, "the manager knows no HTTP"},
		{`^\./workspace`, `^\./(worker|routes|manager|supervisor)`, `^\./worker/chat$`, "a workspace knows none of its callers"},
		{`^\./workspace/agent/`, `^\./workspace/agent$`, `^$`, "the agent service's parts do not know the service"},
		{`^\./worker/chat$`, `^[a-z.]*\.[a-z]*/`, `^$`, "the adapter contract needs only the standard library"},
		{`^\./worker/adapter/`, `^\./worker/`, `^\./worker/(chat|render|adapter)`, "adapters know nothing of the flow"},
		{`^\./worker/feature/`, `^\./worker/(feature/|adapter|flow$)`, `^$`, "a feature knows no other feature and no platform"},
		{`^\./worker/(flow/|store|render)`, `^\./worker/(feature/|adapter|flow$)`, `^$`, "mechanisms know no feature and no platform"},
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
