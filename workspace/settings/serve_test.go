package settings_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

func parseQwen(text string) *settings.File {
	return settings.Parse(settings.Source{Path: "qwen.json", Data: []byte(text)}, settings.Qwen)
}

func TestOfQwenCodesServeOnlyChannelsCounts(t *testing.T) {
	qwen := parseQwen(`{"serve": {"channels": ["ops"], "sandbox": "off", "other": 1}}`)
	scope := settings.Scope{Files: []*settings.File{parse(`{"serve": {"sandbox": "workspace"}}`), qwen}}
	if agent, err := scope.Agent(); err != nil || agent.Sandbox.Level != config.SandboxWorkspace {
		t.Errorf("the sandbox is %q, %v", agent.Sandbox.Level, err)
	}
	if !scope.Startup().Includes("ops") || len(qwen.Warnings) > 0 {
		t.Errorf("got %+v, with the warnings %q", scope.Startup(), qwen.Warnings)
	}
	if !settings.Narrows(parseQwen(`{}`), parseQwen(`{"serve": {"other": 1}}`), nil) {
		t.Error("a key that is not read would wait for a reload")
	}
}

func TestMistakesUnderServeAreReported(t *testing.T) {
	for serve, want := range map[string]string{
		`"sandbx": "workspace"`:                    `serve.sandbx: is not a known key; did you mean "sandbox"`,
		`"sandbox": "off", "sandbox": "workspace"`: `serve.sandbox: is already set`,
	} {
		if err := parse(`{"serve": {` + serve + `}}`).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", serve, err)
		}
	}
	file := parse(`{"serve": {"channel": ["ops"]}}`)
	if file.Err != nil || len(file.Warnings) != 1 || !strings.Contains(file.Warnings[0].Message, `did you mean "channels"`) {
		t.Errorf("got %v, with the warnings %q", file.Err, file.Warnings)
	}
}
