// Package rig runs the real binaries between fake platforms and the scripted
// agent, in a scratch home. Every test that uses it also checks that no secret
// got out and that no process was left.
package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// Token is the daemon's bearer token.
const Token = "canary-bearer-0123456789abcdef"

// patience bounds every wait. Only a failing test spends it, so CHANFLEET_TEST_PATIENCE can shorten it.
var patience = func() time.Duration {
	chosen, _ := time.ParseDuration(os.Getenv("CHANFLEET_TEST_PATIENCE"))
	return cmp.Or(chosen, 90*time.Second)
}()

// Keys is a JSON object of settings. A nil value removes a default.
type Keys map[string]any

// Fleet is one home with its workspaces, bots and daemon.
type Fleet struct {
	T     testing.TB
	Home  home.Home
	Agent *scripted.Agent
	// Workspaces are canonical; the first is the primary.
	Workspaces []string
	// Settings has the top-level keys, and Channels each channel's. Save writes them.
	Settings Keys
	Channels map[string]Keys
	// Env is the environment of every command.
	Env []string
	// URL and API reach the running daemon.
	URL string
	API *client.Client

	top     string
	secrets []string
	log     *output
	daemon  *daemon
}

// New prepares a home with one workspace, and the scripted agent with these flags.
func New(t testing.TB, agentFlags ...string) *Fleet {
	t.Helper()
	f := &Fleet{T: t, Agent: scripted.New(t, agentFlags...), Channels: map[string]Keys{}, secrets: []string{Token}, log: newOutput()}
	var err error
	f.top, err = filepath.EvalSymlinks(t.TempDir())
	f.Must(err)
	f.Home = home.Home{Dir: filepath.Join(f.top, "home"), Qwen: filepath.Join(f.top, ".qwen")}
	f.Must(os.Mkdir(f.Home.Dir, 0o700))
	f.Settings = Keys{"agent": f.Agent.Setting()}
	f.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + f.top, home.Env + "=" + f.Home.Dir, "CHANFLEET_TOKEN=" + Token,
		"GORACE=atexit_sleep_ms=0",
	}
	f.AddWorkspace("repo")
	t.Cleanup(f.close)
	return f
}

// Must ends the test on an error.
func (f *Fleet) Must(err error) {
	f.T.Helper()
	if err != nil {
		f.T.Fatal(err)
	}
}

// Context bounds one wait.
func (f *Fleet) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	f.T.Cleanup(cancel)
	return ctx
}

// Eventually waits for something that sends no event.
func (f *Fleet) Eventually(what string, holds func() bool) {
	f.T.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.T.Fatalf("still waiting for %s", what)
		}
	}
}

// AddWorkspace makes a folder that the next start registers.
func (f *Fleet) AddWorkspace(name string) string {
	dir := filepath.Join(f.top, name)
	f.Must(os.Mkdir(dir, 0o700))
	f.Workspaces = append(f.Workspaces, dir)
	return dir
}

// Add configures a channel of the primary workspace that is open to everyone and
// queues messages, unless keys say otherwise. The platform ends with the test.
func (f *Fleet) Add(name string, platform fake.Platform, keys Keys) *Bot {
	f.T.Cleanup(func() {
		f.halt()
		platform.Close()
	})
	channel := Keys{
		"type": platform.Type(), "cwd": f.Workspaces[0], "senderPolicy": "open", "groupPolicy": "open", "dispatchMode": "followup",
	}
	maps.Copy(channel, platform.Settings())
	maps.Copy(channel, keys)
	maps.DeleteFunc(channel, func(_ string, value any) bool { return value == nil })
	f.Channels[name] = channel
	f.Hide(platform.Secrets()...)
	return &Bot{Platform: platform, Name: name, fleet: f}
}

// Telegram is Add with a new fake Bot API.
func (f *Fleet) Telegram(name string, keys Keys) *Bot {
	return f.Add(name, telegram.Start(telegram.Options{}), keys)
}

// Hide adds to the secrets that must not get out.
func (f *Fleet) Hide(secrets ...string) { f.secrets = append(f.secrets, secrets...) }

// Save writes the user-level settings, by rename as an editor does.
func (f *Fleet) Save() {
	f.T.Helper()
	all := maps.Clone(f.Settings)
	all["channels"] = f.Channels
	text, err := json.MarshalIndent(all, "", "  ")
	f.Must(err)
	f.Must(renameio.WriteFile(f.Home.Settings(), text, 0o600))
}

// Command prepares one of the binaries to run in the primary workspace.
func (f *Fleet) Command(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(Binary(binary), args...)
	cmd.Dir, cmd.Env = f.Workspaces[0], f.Env
	return cmd
}
