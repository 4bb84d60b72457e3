package wecom

import "testing"

func TestMentionByName(t *testing.T) {
	for text, want := range map[string]string{
		"@Ops Bot /status":     "/status",
		"@Ann ask @Ops Bot it": "@Ann ask it",
		"hello @Ops Bot":       "hello",
		"ask @Ops Bottom it":   "ask @Ops Bottom it",
		"@Renamed hello":       "hello",
	} {
		if got := withoutMention(text, "Ops Bot"); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
