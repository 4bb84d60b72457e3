package main

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/internal/lease"
)

const token = "bearer-canary-0123456789"

func TestCommandLine(t *testing.T) {
	s := newSite(t, "{}")
	s.exits(0, "Examples:", "--help")
	s.exits(0, "serve ", "--version")
	for want, args := range map[string][]string{
		"not defined: -chanel": {"--chanel", "ops"},
		"without a flag":       {"--channel", "ops", "docs"},
		"beside names":         {"--channel", "all", "--channel", "ops"},
		"it is empty":          {"--channel="},
		"1 to 65535":           {"--port", "70000"},
		"give both":            {"--tls-key", "key.pem"},
		"text or json":         {"--log-format", "xml"},
		"warn or error":        {"--log-level", "loud"},
		"timeout-ms is 0":      {"--permission-response-timeout-ms", "0"},
	} {
		s.exits(2, want, args...)
	}
	s.exits(1, "must be a folder that exists", "--workspace", "nowhere")
	s.exits(1, "PEM certificate", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
}

func TestExplicitChannelThatCannotStartEndsServe(t *testing.T) {
	s := newSite(t, `{"agent": {"command": "cat"}, "channels": {
		"-ops":  {"type": "telegram", "token": "1:bot-canary-secret"},
		"unset": {"type": "telegram", "token": "$NO_SUCH_BOT"}}}`)
	s.exits(1, "NO_SUCH_BOT", "--channel", "unset")
	s.exits(1, "channel-worker is missing", "--channel", "-ops")
	if output := s.exits(1, `"[redacted]"`, "--channel", "1:bot-canary-secret"); strings.Contains(output, "canary") {
		t.Errorf("a secret shows in %s", output)
	}
}

func TestIdleDaemonIsFoundAndHoldsNoLease(t *testing.T) {
	s := newSite(t, "{}")
	p := s.start()
	saved, err := os.ReadFile(s.home.Token())
	must(t, err)
	if info, _ := os.Stat(s.home.Token()); info.Mode().Perm() != 0o600 {
		t.Errorf("the token's mode is %v", info.Mode())
	}
	generated := strings.TrimSpace(string(saved))
	p.expect(200, "/health", "")
	p.expect(401, "/workspace/channel", "wrong")
	p.expect(200, "/workspace/channel", generated)
	_, held, _ := lease.Inspect(s.home)
	if url, _ := lease.FindDaemon(s.home); url != p.url || held {
		t.Errorf("found %q, lease held: %v", url, held)
	}
	s.exits(1, "is in use", "--port", p.url[strings.LastIndex(p.url, ":")+1:])

	must(t, p.Process.Signal(syscall.SIGHUP))
	p.await("SIGHUP")
	must(t, p.end(syscall.SIGTERM))
	if url, found := lease.FindDaemon(s.home); found {
		t.Errorf("still found at %s", url)
	}
	p = s.start("--require-auth")
	p.expect(401, "/health", "")
	p.expect(200, "/health", generated)
}

func TestConsoleAndItsLink(t *testing.T) {
	s := newSite(t, "{}")
	p := s.start("--link")
	if link := p.await("login link").URL; !strings.HasPrefix(link, p.url+"/") || len(link) < len(p.url)+20 {
		t.Errorf("the link is %q", link)
	}
	p.expect(200, "/", "")
	s.start("--no-web").expect(404, "/", "")
}

func TestTLS(t *testing.T) {
	s := newSite(t, "{}")
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	for name, block := range map[string]*pem.Block{"cert.pem": {Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		must(t, os.WriteFile(filepath.Join(s.dir, name), pem.EncodeToMemory(block), 0o600))
	}
	s.env = append(s.env, "QWEN_SERVER_TOKEN="+token)
	p := s.start("--tls-cert=cert.pem", "--tls-key=key.pem")
	p.client = donor.Client()
	p.expect(200, "/capabilities", token)
}

// shellAgent is settings whose agent runs a script and never answers.
func shellAgent(script string) string {
	return fmt.Sprintf(`{"agent": {"command": "sh", "args": ["-c", %q], "env": {"OWN": "agent"}}}`, script)
}

func (p *process) wakeAgent() { go p.call(http.MethodPost, "/session", token, "{}") }

func TestTokenIsHiddenFromAgents(t *testing.T) {
	s := newSite(t, shellAgent("env > env.tmp; mv env.tmp env; cat > /dev/null"))
	s.env = append(s.env, "MINE="+token, "CHANFLEET_TOKEN=another-canary-token", "OWN=daemon")
	p := s.start("--token", token)
	p.wakeAgent()
	if env := s.awaitFile("env"); strings.Contains(env, "-canary-") || !strings.Contains(env, "OWN=agent") {
		t.Errorf("the agent's environment:\n%s", env)
	}
	if line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.Process.Pid)); err == nil && strings.Contains(string(line), token) {
		t.Errorf("the command line: %q", line)
	}
}

func TestOnlyAKilledDaemonsAgentsAreSwept(t *testing.T) {
	// The stubborn child holds a pipe open for as long as it lives.
	s := newSite(t, shellAgent(`sh -c 'trap "" TERM; exec 3> alive; touch started; exec sleep 120' & wait`))
	must(t, syscall.Mkfifo(filepath.Join(s.dir, "alive"), 0o600))
	pipe, err := syscall.Open(filepath.Join(s.dir, "alive"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(t, err)
	defer syscall.Close(pipe)
	alive := func() bool {
		_, err := syscall.Read(pipe, make([]byte, 1))
		return err != nil
	}
	first := s.start("--token", token)
	first.wakeAgent()
	s.awaitFile("started")

	if s.start(); !alive() {
		t.Fatal("a second daemon ended the first one's agent")
	}
	_ = first.end(syscall.SIGKILL)
	if s.start(); alive() {
		t.Error("a survivor was there when the next daemon began to serve")
	}
}
