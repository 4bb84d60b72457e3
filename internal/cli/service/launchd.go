package service

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// launchd runs serve as an agent of the login session, which has the user's keychain.
type launchd struct{ label, userHome, log string }

const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>WorkingDirectory</key><string>%s</string>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ExitTimeOut</key><integer>%d</integer>
	<key>ProcessType</key><string>Interactive</string>
	<key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`

func (l launchd) File() string {
	return filepath.Join(l.userHome, "Library", "LaunchAgents", l.label+".plist")
}

func (l launchd) Files(d Definition) map[string]string {
	var words, env strings.Builder
	for _, word := range d.Command {
		fmt.Fprintf(&words, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	for _, pair := range d.Env {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", html.EscapeString(name), html.EscapeString(value))
	}
	return map[string]string{
		l.File(): fmt.Sprintf(plistFormat, l.label, &words, html.EscapeString(d.Dir), &env, stopSeconds, html.EscapeString(l.log)),
	}
}

// Available is false under a borrowed HOME, whose agents launchd would not load at login.
func (l launchd) Available() bool {
	me, err := user.Current()
	return err == nil && me.HomeDir == l.userHome
}

func (launchd) domain() string   { return "gui/" + strconv.Itoa(os.Getuid()) }
func (l launchd) target() string { return l.domain() + "/" + l.label }

func (l launchd) Start(ctx context.Context) (notes []string, err error) {
	if err := l.Stop(ctx); err != nil {
		return nil, err
	}
	if _, err := run(ctx, "launchctl", "enable", l.target()); err != nil {
		return nil, err
	}
	_, err = run(ctx, "launchctl", "bootstrap", l.domain(), l.File())
	return []string{"It runs while you are logged in to this Mac, and the Mac is awake."}, err
}

// Stop waits, since bootout may return while the process is still ending.
func (l launchd) Stop(ctx context.Context) error {
	if !l.loaded(ctx) {
		return nil
	}
	_, refusal := run(ctx, "launchctl", "bootout", l.target())
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		if l.loaded(ctx) {
			err = errors.Join(fmt.Errorf("%s is still loaded", l.target()), refusal)
		}
		return none, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/4)), backoff.WithMaxElapsedTime((stopSeconds+5)*time.Second))
	return err
}

func (l launchd) loaded(ctx context.Context) bool {
	_, err := run(ctx, "launchctl", "print", l.target())
	return err == nil
}

var launchdPID = regexp.MustCompile(`(?m)^\s*pid = (\d+)`)

func (l launchd) State(ctx context.Context) (pid int, state string, err error) {
	said, unknown := run(ctx, "launchctl", "print", l.target())
	match := launchdPID.FindStringSubmatch(said)
	switch {
	case unknown != nil:
		state = "not loaded"
	case match == nil:
		state = "loaded, not running"
	default:
		state = "running"
		pid, err = strconv.Atoi(match[1])
	}
	return pid, state, err
}

func (l launchd) Logs() []string { return []string{"tail", "-f", l.log} }
