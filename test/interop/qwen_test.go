//go:build interop && linux

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

// qwenSettings turn off what Qwen Code does unasked.
const qwenSettings = `{
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "ui": {"enableFollowupSuggestions": false},
  "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false}
}`

// site is a fleet whose settings name no agent, so that it finds `qwen` on PATH.
type site struct {
	*rig.Fleet
	bot   *rig.Bot
	model *model
}

// start boots a site with one Telegram bot, "ops", whose operator is person 1.
func start(t *testing.T) *site { return startWith(t, nil) }

func startWith(t *testing.T, keys rig.Keys) *site {
	s := &site{model: startModel(t), Fleet: rig.New(t)}
	delete(s.Settings, "agent")
	s.Env = append(s.Env,
		"PATH="+module(".bin")+":"+os.Getenv("PATH"),
		"OPENAI_API_KEY=unused", "OPENAI_MODEL=mock", "OPENAI_BASE_URL="+s.model.url, "QWEN_CODE_DISABLE_PRECONNECT=1")
	s.Must(os.Mkdir(s.Home.Qwen, 0o700))
	s.Must(os.WriteFile(filepath.Join(s.Home.Qwen, "settings.json"), []byte(qwenSettings), 0o600))
	s.bot = s.Telegram("ops", keys)
	s.Channels["ops"]["operators"] = []string{string(s.bot.User(1).ID)}
	s.Start()
	t.Cleanup(s.Stop) // An agent that outlived the daemon would write into a folder that is being removed.
	return s
}

// run runs a third party's program, and returns what it printed.
func (s *site) run(program string, args ...string) (string, error) {
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir, cmd.Env = s.Workspaces[0], s.Env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *site) exists(name string) bool {
	_, err := os.Stat(filepath.Join(s.Workspaces[0], name))
	return err == nil
}

// killAgent sends SIGKILL to the process that the daemon started, which is Qwen
// Code's launcher, and waits until the rest of its group has gone too.
func (s *site) killAgent() {
	s.T.Helper()
	for _, p := range processes() {
		if p.parent != s.PID() || !strings.Contains(p.command, "--acp") {
			continue
		}
		s.Must(syscall.Kill(p.id, syscall.SIGKILL))
		for _, member := range processes() {
			if member.group == p.id {
				s.Eventually("the end of "+member.command, func() bool { return !rig.Alive(member.id) })
			}
		}
		s.AwaitLog("the agent ended unexpectedly") // A prompt sent before that would count as interrupted.
		return
	}
	s.T.Fatal("the daemon has no agent")
}

type process struct {
	id, parent, group int
	command           string
}

// processes leaves out those that end while it reads.
func processes() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id))
		p, state := process{id: id, command: strings.ReplaceAll(string(command), "\x00", " ")}, ""
		if _, err := fmt.Sscan(string(stat[strings.LastIndex(string(stat), ")")+1:]), &state, &p.parent, &p.group); err == nil {
			all = append(all, p)
		}
	}
	return all
}
