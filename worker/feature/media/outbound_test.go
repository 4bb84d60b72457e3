package media

import (
	"strings"
	"testing"
)

func TestMarkersInCodeAndPlainLinksSendNothing(t *testing.T) {
	text := "[main](main.go) ![web](https://example.com/a.png) `![x](code.png)`\n```\n[FILE: example.txt]\n```\n"
	rest, paths := references(text + "![chart](out/my%20chart.png)\n[FILE: report.pdf]\n")
	if strings.Join(paths, ",") != "out/my chart.png,report.pdf" || rest != text+"![chart](out/my%20chart.png)\n" {
		t.Errorf("got %q and %q", paths, rest)
	}
}

func TestAMarkerCountsOnlyOutsideEveryKindOfFence(t *testing.T) {
	for _, text := range []string{
		"~~~\n[FILE: example.txt]\n~~~\n",
		"````md\n```\n[FILE: example.txt]\n```\n````\n",
		"```make``` builds it.\n",
	} {
		if rest, paths := references(text + "[FILE: report.pdf]"); strings.Join(paths, ",") != "report.pdf" || rest != text {
			t.Errorf("%q gave %q and %q", text, paths, rest)
		}
	}
}
