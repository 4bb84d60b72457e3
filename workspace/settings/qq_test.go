package settings_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
)

func TestQQsSandboxAndTheAgentsShareAKey(t *testing.T) {
	for value, want := range map[string]struct {
		qq    bool
		agent config.SandboxLevel
	}{
		`true`: {true, config.SandboxBasic}, `false`: {false, config.SandboxBasic}, `"workspace"`: {false, config.SandboxWorkspace},
	} {
		ch := first(`{"channels": {"q": {"type": "qq", "appID": "1", "appSecret": "$BOT", "sandbox": ` + value + `}}}`)
		if ch.Err != nil || strings.Contains(string(ch.Config.Options), `"qqSandbox":true`) != want.qq || ch.Config.Agent.Sandbox.Level != want.agent {
			t.Errorf("%s gives %s and %+v (%v)", value, ch.Config.Options, ch.Config.Agent.Sandbox, ch.Err)
		}
	}
}
