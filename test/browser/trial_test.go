//go:build browser

package browser

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

// startTrial runs the program behind `make run`, and returns its link and the token's file that it named before.
func startTrial(t *testing.T, env ...string) (link, tokenFile string) {
	program := filepath.Join(t.TempDir(), "try")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "../../scripts/try").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	cmd := exec.Command(program, rig.Binary("serve"))
	cmd.Env = append([]string{"PATH=" + t.TempDir(), "HOME=" + t.TempDir()}, env...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if path, ok := strings.CutPrefix(lines.Text(), "Token:     in "); ok {
			tokenFile = path
		}
		if strings.Contains(lines.Text(), "/#code=") {
			return strings.TrimSpace(lines.Text()), tokenFile
		}
	}
	t.Fatal("no link was printed")
	return "", ""
}

func TestATrialWhoseLinkIsUsedLetsASecondBrowserIn(t *testing.T) {
	t.Parallel()
	link, tokenFile := startTrial(t, "CHANFLEET_TOKEN=of-the-users-own-daemon", "QWEN_SERVER_TOKEN=of-the-users-qwen-code")
	open(t, link).see(".chat-head", "connected")

	p := open(t, link)
	p.see(".notice", "used or expired")
	if hint := eval[string](p, "document.querySelector('.login small').innerText"); !strings.Contains(hint, "Under make run, it is in the file that was printed") {
		t.Fatalf("the form does not lead to the trial's token: %q", hint)
	}
	token, err := os.ReadFile(tokenFile)
	if err != nil {
		t.Fatalf("the printed file %q holds no token: %v", tokenFile, err)
	}
	p.fill("[name=token]", strings.TrimSpace(string(token)))
	p.enter(0)
	p.say("hello")
	p.see(".log .agent", "practice agent")
}
