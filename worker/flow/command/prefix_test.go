package command

import "testing"

func TestRespellChangesOnlyOfferedCommands(t *testing.T) {
	table := Table{{Name: "status"}, {Name: "approve", Aliases: []string{"allow-all"}}}
	for text, want := range map[string]string{
		"Send /status. Or (/approve k3), or `/approve k3`.":     "Send !status. Or (!approve k3), or `!approve k3`.",
		`- \/status: shows it (also /allow-all)`:                `- !status: shows it (also !allow-all)`,
		"发送/status，或 /approve。":                                 "发送!status，或 !approve。",
		"/tmp /status/x /status.txt a/status http://h:1/status": "",
		"Run `curl -o /status`":                                 "",
		"````sh\n/status\n```\n/status\n````\n/approve":         "````sh\n/status\n```\n/status\n````\n!approve",
	} {
		if want == "" {
			want = text
		}
		if got := table.Respell(text, "!"); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
