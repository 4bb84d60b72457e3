package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/chanfleet/chanfleet/test/scripted"
)

// binEnv names a folder of ready binaries, so that packages can share one build.
const binEnv = "CHANFLEET_TEST_BIN"

// Main is a package's TestMain. It builds the binaries, with the race detector if
// the tests have it, and lets the test binary act as the scripted agent.
func Main(m *testing.M) {
	scripted.Main()
	os.Exit(run(m))
}

func run(m *testing.M) int {
	if os.Getenv(binEnv) != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "chanfleet-bin")
	if err == nil {
		defer os.RemoveAll(dir)
		err = build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "build the binaries:", err)
		return 1
	}
	return m.Run()
}

func build(dir string) error {
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir + "/"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "github.com/chanfleet/chanfleet/cmd/...")...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return os.Setenv(binEnv, dir)
}

// Binary is the path of serve, channel or channel-worker.
func Binary(name string) string { return filepath.Join(os.Getenv(binEnv), name) }
