// Try is `make run`: it starts serve with a web channel in a scratch folder, which
// it removes at the end.
//
//	try PATH-OF-SERVE [FLAGS OF SERVE]
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

const readme = "# Playground\n\nA scratch workspace for trying Chanfleet. It is removed when `make run` ends.\n"

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: try PATH-OF-SERVE [FLAGS OF SERVE]")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "try:", err)
		os.Exit(1)
	}
}

func run(serve string, flags []string) (err error) {
	// With SIGPIPE among them, a reader that quits does not skip the clean-up.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	user, err := home.Locate()
	if err != nil {
		return err
	}
	top, err := os.MkdirTemp("", "chanfleet-try-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(top)) }()

	scratch := home.Home{Dir: filepath.Join(top, "home"), Qwen: filepath.Join(top, "qwen")}
	workspace, agent := filepath.Join(top, "playground"), preset.Practice
	if found, err := preset.Resolve(config.Agent{}, workspace, os.Environ()); err == nil {
		agent = found.Name
	}
	if err := furnish(scratch, workspace, agent, user); err != nil {
		return err
	}
	fmt.Printf("Agent:     %s\nWorkspace: %s\nToken:     in %s\nCtrl-C stops the daemon and removes both.\n", agent, workspace, scratch.Token())

	cmd := exec.Command(serve, append([]string{
		"--channel=web", "--workspace=" + workspace, "--trust", "--port=0", "--link", "--log-level=warn",
	}, flags...)...)
	// With the token of the user's own daemon, serve would not write the file that was printed.
	cmd.Env = append(os.Environ(), home.Env+"="+scratch.Dir, home.QwenEnv+"="+scratch.Qwen, "CHANFLEET_TOKEN=", "QWEN_SERVER_TOKEN=")
	return attend(ctx, cmd)
}

// furnish writes the settings and the workspace. The daemon gets an empty Qwen
// folder, to see none of the user's bots; the agent gets the real one, for its login.
func furnish(scratch home.Home, workspace, agent string, user home.Home) error {
	type object = map[string]any
	settings, err := json.Marshal(object{
		"agent":    object{"preset": agent, "env": object{home.QwenEnv: user.Qwen}},
		"channels": object{"web": object{"type": "web", "multiSession": true}},
	})
	return errors.Join(err,
		os.Mkdir(scratch.Dir, 0o700), os.WriteFile(scratch.Settings(), settings, 0o600),
		os.Mkdir(workspace, 0o700), os.WriteFile(filepath.Join(workspace, "README.md"), []byte(readme), 0o600))
}

// attend shows the daemon's output until it has ended. In a process group of its
// own it hears of Ctrl-C once, from here; a second signal would skip its shutdown.
func attend(ctx context.Context, cmd *exec.Cmd) error {
	daemon, err := child.Start(cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	_, _ = io.Copy(os.Stdout, io.MultiReader(daemon.Stderr, daemon.Stdout)) // It fails only if nobody reads.
	if state := daemon.Wait(); !state.Success() && ctx.Err() == nil {
		return fmt.Errorf("serve ended with %s", state)
	}
	return nil
}
