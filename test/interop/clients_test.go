//go:build interop && linux

package interop

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestQwenSDK(t *testing.T) {
	s := start(t)
	script, err := filepath.Abs("testdata/sdk-check.mjs")
	s.Must(err)
	out, err := s.run("node", script, module("@qwen-code/sdk"), s.URL, rig.Token, "ops")
	if err != nil || !strings.Contains(out, "all checks passed") {
		t.Errorf("sdk-check.mjs ended with %v:\n%s", err, out)
	}
}

func TestQwenCLI(t *testing.T) {
	s := start(t)
	channel := func(args ...string) (string, error) {
		return s.run(module(".bin/qwen"), append(append([]string{"channel"}, args...), "--daemon-url", s.URL, "--token", rig.Token)...)
	}
	succeeds := func(args ...string) string {
		t.Helper()
		out, err := channel(args...)
		if err != nil {
			t.Fatalf("qwen channel %s ended with %v:\n%s", args, err, out)
		}
		return out
	}
	answers := func(text string) { s.bot.Person(1).Ask("@@say("+text+")", text) }

	booted := s.Worker("ops").PID
	succeeds("stop")
	if rig.Alive(booted) {
		t.Error("the worker outlived `stop`")
	}
	if out, err := channel("set", "unknown"); err == nil || !strings.Contains(out, "unknown") {
		t.Errorf("`set` of an unknown channel ended with %v:\n%s", err, out)
	}

	succeeds("set", "ops")
	answers("After set.")
	set := s.Worker("ops").PID
	if out := succeeds("status"); !strings.Contains(out, "ops") || !strings.Contains(out, strconv.Itoa(set)) {
		t.Errorf("`status` does not show ops with PID %d:\n%s", set, out)
	}

	succeeds("reload")
	if s.Worker("ops").PID == set {
		t.Error("`reload` kept the worker")
	}
	answers("After reload.")
}
