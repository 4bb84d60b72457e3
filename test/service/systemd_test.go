package service_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/test/rig"
)

// systemctlArg makes the test binary stand in for `systemctl --user`, after systemctl(1),
// systemd.exec(5) and systemd.syntax(7). Its state is in $XDG_RUNTIME_DIR/systemd.
const systemctlArg = "fake-systemctl"

func systemctl(args []string) int {
	m := userManager(filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "systemd"))
	unit := filepath.Join(os.Getenv("HOME"), ".config/systemd/user", args[len(args)-1])
	var err error
	switch strings.Join(args[:max(len(args)-1, 2)], " ") {
	case "--user daemon-reload":
	case "--user enable":
		err = errors.Join(os.RemoveAll(m.file("enabled")), os.Link(unit, m.file("enabled")))
	case "--user restart":
		m.stop()
		err = m.start(unit)
	case "--user disable --now":
		m.stop()
		err = os.Remove(m.file("enabled"))
	case "--user show --property=MainPID,ActiveState,SubState":
		if pid := m.pid(); pid != 0 {
			fmt.Printf("MainPID=%d\nActiveState=active\nSubState=running\n", pid)
		} else {
			fmt.Print("MainPID=0\nActiveState=inactive\nSubState=dead\n")
		}
	default:
		err = fmt.Errorf("unknown command %q", args)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

type userManager string

func (m userManager) file(name string) string { return filepath.Join(string(m), name) }

func (m userManager) pid() int {
	text, _ := os.ReadFile(m.file("pid"))
	if pid, _ := strconv.Atoi(string(text)); pid != 0 && rig.Alive(pid) {
		return pid
	}
	return 0
}

func (m userManager) stop() {
	if pid := m.pid(); pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	for m.pid() != 0 {
		time.Sleep(10 * time.Millisecond) // It is no child of this process.
	}
}

// start gives the service nothing of the caller's environment. A shell reads the
// environment file, whose double quotes work as the shell's do.
func (m userManager) start(unit string) error {
	text, err := os.ReadFile(unit)
	keys := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(text), "%%", "%")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		keys[key] = value
	}
	args := []string{"-ac", `. "$0" && exec "$@"`, keys["EnvironmentFile"]}
	for rest := strings.ReplaceAll(keys["ExecStart"], "$$", "$"); rest != "" && err == nil; {
		var quoted string
		quoted, err = strconv.QuotedPrefix(rest)
		word, _ := strconv.Unquote(quoted)
		args, rest = append(args, word), strings.TrimSpace(rest[len(quoted):])
	}
	log, errLog := os.Create(m.file("journal"))
	if err = cmp.Or(err, errLog); err != nil {
		return err
	}
	cmd := exec.Command("/bin/sh", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = keys["WorkingDirectory"], []string{"HOME=" + os.Getenv("HOME"), "GORACE=atexit_sleep_ms=0"}, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	return os.WriteFile(m.file("pid"), []byte(strconv.Itoa(cmd.Process.Pid)), 0o600)
}
