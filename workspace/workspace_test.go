package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/workspace"
)

// machine is a home and some workspaces in a scratch folder.
type machine struct {
	testing.TB
	dir     string
	options workspace.Options
}

func newMachine(t testing.TB, folders ...string) *machine {
	m := &machine{TB: t, dir: must(filepath.EvalSymlinks(t.TempDir()))}
	m.options = workspace.Options{Home: home.Home{Dir: m.path("home"), Qwen: m.path("qwen")}, Trust: true, Environ: []string{"PATH=/bin"}}
	for _, folder := range folders {
		m.write(folder+"/README", "")
		m.options.Folders = append(m.options.Folders, m.path(folder))
	}
	return m
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }
func (m *machine) read(name string) string { return string(must(os.ReadFile(m.path(name)))) }

// write saves a file, in which ROOT stands for the scratch folder.
func (m *machine) write(name, text string) {
	m.check(os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
	m.check(os.WriteFile(m.path(name), []byte(strings.ReplaceAll(text, "ROOT", m.dir)), 0o600))
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) start() *workspace.Registry {
	r := must(workspace.NewRegistry(m.options))
	m.Cleanup(r.Close)
	return r
}

func (m *machine) resolve(names ...string) ([]workspace.Group, error) {
	return m.start().Load().Resolve(must(workspace.Select(names)))
}

func (m *machine) refused(err, kind error, texts ...string) {
	m.Helper()
	if !errors.Is(err, kind) || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		m.Errorf("got %v, want %v with %q", err, kind, texts)
	}
}

const (
	userFile = "home/settings.json"
	fileA    = "a/.chanfleet/settings.json"
)

func TestLaterFileReplacesAnEntryWhole(t *testing.T) {
	m := newMachine(t, "a")
	for i, file := range []string{"qwen/settings.json", userFile, "a/.qwen/settings.json", fileA} {
		m.write(file, fmt.Sprintf(`{"channels": {"c": {"type": "web", "groups": {"%d": {}}}}}`, i))
		if ch := must(m.start().Load().Channel("c")); ch.File != m.path(file) || len(ch.Groups) != 1 || ch.Cwd != m.path("a") {
			t.Errorf("got %+v, want the entry of %s", ch, file)
		}
	}
}

func TestOwnership(t *testing.T) {
	m := newMachine(t, "a", "b", "x/a")
	m.check(os.Symlink(m.path("b"), m.path("link")))
	m.write(userFile, `{"channels": {
		"inA": {"type": "web", "cwd": "ROOT/a/", "workspaces": ["../x/a"], "groups": {"1": {"workspace": "a-2"}}},
		"inB": {"type": "web", "cwd": "ROOT/link"}, "below": {"type": "web", "cwd": "ROOT/a/sub"},
		"one": {"type": "telegram", "token": "1:same", "cwd": "ROOT/a"}, "two": {"type": "telegram", "botToken": "1:same", "cwd": "ROOT/b"},
		"astray": {"type": "web", "cwd": "ROOT/b", "workspaces": ["ROOT"], "groups": {"1": {"workspace": "a"}}}}}`)
	groups := must(m.resolve("inB", "inA", "one"))
	if len(groups) != 2 || groups[0].Workspace.Name != "b" || !slices.Equal(groups[1].Names(), []string{"inA", "one"}) ||
		groups[1].Channels[0].Workspaces[1].Dir != m.path("x/a") || len(groups[1].AgentEnv) != 2 {
		t.Errorf("got %+v", groups)
	}
	if all := must(m.resolve("all")); len(all) != 1 || !all[0].Equal(groups[1]) {
		t.Errorf("all gave %+v, want the primary's group", all)
	}
	_, err := m.resolve("below")
	m.refused(err, workspace.ErrMismatch, "channels.below.cwd")
	_, err = m.resolve("nope")
	m.refused(err, workspace.ErrMismatch, "inA")
	_, err = m.resolve("one", "two")
	m.refused(err, workspace.ErrSameBot, `"one"`, `"two"`)
	_, err = m.resolve("astray")
	m.refused(err, workspace.ErrSettings, "--workspace", "groups.1.workspace")

	m.write(userFile, `{"channels": {"c": {"type": "web"}}}`)
	_, err = m.resolve("c")
	m.refused(err, workspace.ErrAmbiguous, "cwd")
	m.write("b/.chanfleet/settings.json", `{"serve": {"channels": ["c"]}}`)
	if owner := must(m.resolve("c"))[0].Workspace; owner.Name != "b" {
		t.Errorf("the tie went to %s", owner.Name)
	}
	if selection, _ := m.start().Load().Startup(); !selection.IsZero() {
		t.Errorf("a secondary workspace started %v", selection)
	}
}

func fleet(t testing.TB, size int) (m *machine, names []string) {
	var entries []string
	for i := range size {
		names = append(names, fmt.Sprint("w", i))
		entries = append(entries, fmt.Sprintf(`"w%d": {"type": "telegram", "token": "%[1]d:secret-of-a-bot", "cwd": "ROOT/w%[1]d"}`, i))
	}
	m = newMachine(t, names...)
	m.write(userFile, `{"channels": {`+strings.Join(entries, ",\n")+`}}`)
	return m, names
}

func TestOwnerLimit(t *testing.T) {
	m, names := fleet(t, workspace.MaxOwners+1)
	must(m.resolve(names[1:]...))
	_, err := m.resolve(names...)
	m.refused(err, workspace.ErrTooManyOwners, "25")
}

func BenchmarkLoad(b *testing.B) {
	for _, size := range []int{1, workspace.MaxOwners} {
		b.Run(fmt.Sprint(size, " workspaces"), func(b *testing.B) {
			m, names := fleet(b, size)
			r := m.start()
			for b.Loop() {
				must(r.Load().Resolve(workspace.Selection{Names: names}))
			}
		})
	}
}

func TestUntrustedFolderIsNotRead(t *testing.T) {
	m := newMachine(t, "a")
	m.options.Trust = false
	m.write(userFile, `{"trustedFolders": ["ROOT", "."], "serve": {"channels": ["mine"]}, "channels": {"mine": {"type": "web"}}}`)
	m.write(fileA, `{"trustedFolders": ["ROOT/a"], "channels": {"c": {"type": "web"}}}`)
	m.write("a/.env", "X=1")
	r := m.start()
	before := r.Load()
	_, err := before.Channel("c")
	m.refused(err, workspace.ErrMismatch, "channel trust "+m.path("a"))
	_, err = before.Channel("mine")
	m.refused(err, workspace.ErrUntrusted, "channel trust")
	_, err = r.Editor(m.path("a")).View()
	m.refused(err, workspace.ErrUntrusted)
	if selection, skipped := before.Startup(); !selection.IsZero() || len(skipped) != 1 || slices.Contains(before.AgentEnv(m.path("a")), "X=1") {
		t.Errorf("an untrusted folder counted: %v, %v", selection, skipped)
	}
	must(r.Trust(m.path("a")))
	must(r.Load().Channel("c"))
}

func TestOtherFaultsStopNoChannel(t *testing.T) {
	m := newMachine(t, "a", "b")
	m.write("qwen/settings.json", `{"agent": 1, "ui": 1, "ui": 2, "channels": {"d": {"type": "dws", "cwd": "ROOT/a", "token": "dws-canary"}}}`)
	m.write("a/.qwen/settings.json", `{"ui": `)
	m.write("a/.env/bin/python", "")
	m.write("b/.chanfleet/settings.json", `{`)
	m.write(userFile, `{"channels": {"bad": {"type": "telegram", "tokn": "bad-canary", "cwd": "ROOT/b"}}}`)
	m.write(fileA, `{"channels": {"c": {"type": "web"}}}`)
	if names := must(m.resolve("all"))[0].Names(); !slices.Equal(names, []string{"c"}) {
		t.Errorf("all is %q", names)
	}
	if secrets := m.start().Load().Secrets(); !slices.Equal(secrets, []string{"bad-canary", "dws-canary"}) {
		t.Errorf("the secrets are %q", secrets)
	}
	_, err := m.resolve("d")
	m.refused(err, workspace.ErrSettings, "channels.d.type")
}

func TestEnvironments(t *testing.T) {
	m := newMachine(t, "a", "b")
	m.options.Token = "daemon-canary"
	m.options.Environ = []string{"PATH=/bin", "TZ=UTC", "API_KEY=k", "BOT=shell-canary", "COPY=daemon-canary", "QWEN_SERVER_TOKEN=canary",
		"OTHER=other-canary", "HOOK=hook-canary", "URL=https://x/1:literal-canary/y"}
	m.write("home/secrets.env", "BOT=home-canary\nMODEL_KEY=m")
	m.write("a/.env", "BOT=overlay-canary\nPATH=/opt:$PATH\nCHANFLEET_HOME=/x\nCHANFLEET_TOKEN=canary")
	m.write(fileA, `{"agent": {"command": "x", "env": {"KEY": "$MODEL_KEY", "LEAK": "a $BOT"}}, "channels": {
		"c": {"type": "telegram", "token": "$BOT", "webhooks": {"sources": {"s": {"secretEnv": "HOOK", "targets": {}}}}},
		"told": {"type": "web", "instructions": "Use $BOT"}, "off": {"type": "telegram", "token": "1:literal-canary"}}}`)
	m.write("b/.chanfleet/settings.json", `{"channels": {"d": {"type": "telegram", "token": "$OTHER"`)
	group := must(m.resolve("c"))[0]
	if ch := group.Channels[0]; string(ch.Options) != `{"token":"overlay-canary"}` || len(ch.Agent.Env) != 1 || ch.Agent.Env["KEY"] != "m" {
		t.Errorf("got %s and %v", ch.Options, ch.Agent)
	}
	if want := []string{"BOT=overlay-canary", "PATH=/opt:/bin", "TZ=UTC", "CHANFLEET_HOME=" + m.path("home"), "QWEN_HOME=" + m.path("qwen"),
		"QWEN_DAEMON_WORKSPACE=" + m.path("a")}; !slices.Equal(group.Env, want) {
		t.Errorf("the worker gets %q", group.Env)
	}
	if got := group.AgentEnv[m.path("a")]; !slices.Equal(got, []string{"API_KEY=k", "CHANFLEET_HOME=/x", "PATH=/opt:/bin", "TZ=UTC"}) {
		t.Errorf("the agent gets %q", got)
	}
	_, err := m.resolve("told")
	m.refused(err, workspace.ErrSettings, "instructions")
}

func TestGroupsDifferOnlyWhenItMatters(t *testing.T) {
	m := newMachine(t, "a")
	m.write(fileA, `{"channels": {"c": {"type": "web"}}}`)
	before := must(m.resolve("c"))[0]
	for _, c := range []struct {
		file, text string
		equal      bool
	}{
		{fileA, "// note\n" + `{"channels": {"other": {}, "c": {"dmPolicy": "open", "type": "web"}}}`, true},
		{userFile, `{"agent": "codex"}`, false},
		{"a/.env", "X=1", false},
	} {
		m.write(c.file, c.text)
		after := must(m.resolve("c"))[0]
		if after.Equal(before) != c.equal {
			t.Errorf("%s: Equal is %v", c.text, !c.equal)
		}
		before = after
	}
}

func TestDamage(t *testing.T) {
	m := newMachine(t, "a")
	r := m.start()
	empty := r.Load()
	m.write(fileA, `{}`)
	good := r.Load()
	m.check(good.Damage(empty))
	if !slices.Contains(empty.Files(), m.path(fileA)) {
		t.Error("a file that may appear is not watched")
	}
	for _, text := range []string{"", " \n", `{"chan`} {
		m.write(fileA, text)
		m.refused(r.Load().Damage(good), workspace.ErrSettings, fileA)
	}
	m.check(os.Remove(m.path(fileA)))
	m.refused(r.Load().Damage(good), workspace.ErrSettings, "missing")
}
