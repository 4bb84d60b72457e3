package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/workspace"
)

// systemd is the user's own instance, so that the agent has their login and files.
type systemd struct{ unit, dir, envFile string }

const unitFormat = `# Written by "channel service install", which replaces it. Put changes of your own in
# a drop-in, with "systemctl --user edit %s".

[Unit]
Description=Chanfleet, coding agents in chat
# A start that fails is tried again for as long as it takes.
StartLimitIntervalSec=0

[Service]
Type=exec
WorkingDirectory=%s
EnvironmentFile=%s
ExecStart=%s
ExecReload=/bin/sh -c 'kill -HUP $MAINPID'
Restart=on-failure
RestartSec=10
RestartPreventExitStatus=2
# SIGTERM goes to serve alone, which lets turns finish and stops its children.
KillMode=mixed
TimeoutStopSec=%d
# An agent that runs out of memory does not stop the bots.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

func (s systemd) File() string { return filepath.Join(s.dir, s.unit) }

// Files keeps the variables out of the unit, which `systemctl show` would print.
func (s systemd) Files(d Definition) map[string]string {
	specifiers := strings.NewReplacer("%", "%%")
	words := make([]string, len(d.Command))
	for i, word := range d.Command {
		if i > 0 { // Variables are not expanded in the program's path.
			word = strings.ReplaceAll(word, "$", "$$")
		}
		words[i] = strconv.Quote(specifiers.Replace(word))
	}
	var env strings.Builder
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", "$", `\$`)
	for _, pair := range d.Env {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&env, "%s=\"%s\"\n", name, quoted.Replace(value))
	}
	return map[string]string{
		s.envFile: env.String(),
		s.File():  fmt.Sprintf(unitFormat, s.unit, specifiers.Replace(d.Dir), specifiers.Replace(s.envFile), strings.Join(words, " "), stopSeconds),
	}
}

func (systemd) Available() bool {
	dir := os.Getenv("XDG_RUNTIME_DIR")
	_, err := os.Stat(filepath.Join(dir, "systemd"))
	return dir != "" && err == nil
}

func systemctl(ctx context.Context, args ...string) (string, error) {
	return run(ctx, append([]string{"systemctl", "--user"}, args...)...)
}

func (s systemd) Start(ctx context.Context) (notes []string, err error) {
	for _, args := range [][]string{{"daemon-reload"}, {"enable", s.unit}, {"restart", s.unit}} {
		if _, err := systemctl(ctx, args...); err != nil {
			return nil, err
		}
	}
	if _, err := run(ctx, "loginctl", "--no-ask-password", "enable-linger"); err != nil {
		notes = append(notes, "It runs only while you are logged in, until you run: sudo loginctl enable-linger $USER")
	}
	return notes, nil
}

func (s systemd) Stop(ctx context.Context) error {
	_, err := systemctl(ctx, "disable", "--now", s.unit)
	return err
}

func (s systemd) State(ctx context.Context) (pid int, state string, err error) {
	said, err := systemctl(ctx, "show", "--property=MainPID,ActiveState,SubState", s.unit)
	values := workspace.SplitEnv(strings.Split(said, "\n"))
	pid, _ = strconv.Atoi(values["MainPID"])
	return pid, values["ActiveState"] + ", " + values["SubState"], err
}

func (s systemd) Logs() []string { return []string{"journalctl", "--user", "-f", "-u", s.unit} }
