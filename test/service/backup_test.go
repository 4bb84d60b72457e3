package service_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

func git(f *rig.Fleet, dir string, args ...string) string {
	f.T.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, f.Env
	said, err := cmd.CombinedOutput()
	if err != nil {
		f.T.Fatalf("git %q: %v: %s", args, err, said)
	}
	return string(said)
}

// liveIn starts a bot in a repository, and gives it a pairing, a note, a schedule and a task.
func liveIn(f *rig.Fleet) (*rig.Bot, *rig.Person) {
	git(f, f.Workspaces[0], "init", "-q")
	git(f, f.Workspaces[0], "commit", "-q", "--allow-empty", "-m", "First")
	f.Must(os.WriteFile(filepath.Join(f.Workspaces[0], ".env"), []byte("FROM_DOTENV=kept\n"), 0o600))
	bot := f.Telegram("bot", rig.Keys{"multiSession": true, "senderPolicy": "pairing"})
	f.Settings["trustedFolders"] = slices.Clone(f.Workspaces)
	f.Start()
	p, channel := bot.Person(1), f.API.Workspace("").Channel("bot")
	p.Ask("hello", "pairing approve")
	requests, err := channel.PairingRequests(f.Context())
	f.Must(err)
	_, err = channel.ApprovePairing(f.Context(), requests[0].Code)
	f.Must(err)
	p.Ask("/remember "+f.Workspaces[0]+"/README is stale", "note 1")
	p.Ask(`/loop add "0 0 29 2 *" leap day`, "Added")
	p.Ask("/session new kept --worktree", "Started")
	p.Ask("@@write(made.txt=before) @@say(written)", "written")
	return bot, p
}

func stillHasAll(p *rig.Person, firstRoot string) {
	p.Ask("/memory", firstRoot+"/README is stale")
	p.Ask("/loop list", "leap day")
	p.Ask("@@env", "FROM_DOTENV=kept")
}

func contents(f *rig.Fleet, dir string) map[string]string {
	files := map[string]string{}
	f.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

func TestBackupAndRestoreWhileTheDaemonRuns(t *testing.T) {
	f := rig.New(t)
	bot, p := liveIn(f)
	archive := filepath.Join(t.TempDir(), "backup.tar.gz")
	hold(f, p, "during")
	p.Say("@@say(behind)")
	begin(f, "backup", archive).ends(0, "stores: 1")
	begin(f, "backup", f.Home.Settings()).ends(1, "is no backup")
	if info, err := os.Stat(archive); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the archive is %v, %v", info, err)
	}
	f.Agent.Open("during")
	p.Sees("during")
	p.Sees("behind")

	p.Ask("/remember after the backup", "note 2")
	f.Must(os.Remove(filepath.Join(f.Workspaces[0], ".env")))
	f.Channels["bot"]["deniedUsers"] = []string{string(bot.User(1).ID)}
	f.Reload()
	begin(f, "restore", archive).ends(0, "Restored", "What it replaced is in")

	p.Sees("interrupted")
	p.Sees("interrupted")
	stillHasAll(p, f.Workspaces[0])
	if notes := p.Ask("/memory", "stale").Text; strings.Contains(notes, "after the backup") {
		t.Errorf("the notes are still %q", notes)
	}
	if during, behind := f.Agent.Prompts("(during)"), f.Agent.Prompts("(behind)"); len(during) != 1 || len(behind) != 1 {
		t.Errorf("the backup's unanswered messages ran %d and %d times", len(during), len(behind))
	}
}

func TestDamagedArchiveChangesNothing(t *testing.T) {
	f := rig.New(t)
	_, p := liveIn(f)
	archive := filepath.Join(t.TempDir(), "backup.tar.gz")
	begin(f, "backup", archive).ends(0)
	p.Ask("/remember after the backup", "note 2")
	f.Stop()
	sound, err := os.ReadFile(archive)
	f.Must(err)
	flipped := func(at int) []byte {
		data := slices.Clone(sound)
		data[at] ^= 1
		return data
	}
	before := contents(f, f.Home.Dir)
	for name, data := range map[string][]byte{
		"empty": nil, "text": []byte("hello"), "half": sound[:len(sound)/2], "no last byte": sound[:len(sound)-1],
		"a bit in the middle": flipped(len(sound) / 2), "a bit in the checksum": flipped(len(sound) - 6),
	} {
		f.Must(os.WriteFile(archive, data, 0o600))
		begin(f, "restore", archive).ends(1, "nothing was changed")
		if !maps.Equal(before, contents(f, f.Home.Dir)) {
			t.Fatalf("an archive with %s changed the home", name)
		}
	}
}

func TestMoveToAnotherMachine(t *testing.T) {
	f := rig.New(t)
	bot, p := liveIn(f)
	old, archive := f.Workspaces[0], filepath.Join(t.TempDir(), "backup.tar.gz")
	moved := f.AddWorkspace("new & place")
	begin(f, "move", old, moved).ends(1, "serve is running")
	lift := bot.Inject(fake.Fault{Kind: fake.Outage, Op: fake.Upload})
	p.Say("@@image")
	f.Must(bot.AwaitCalls(f.Context(), fake.Upload, 1))
	begin(f, "backup", archive).ends(0)
	f.Stop()
	lift()

	f.Must(os.RemoveAll(f.Home.Dir))
	f.Must(os.Remove(moved))
	f.Must(os.Rename(old, moved))
	f.Must(os.Remove(filepath.Join(moved, ".env")))
	f.Home.Dir += "-elsewhere"
	f.Workspaces, f.Env = []string{moved}, append(f.Env, "CHANFLEET_HOME="+f.Home.Dir)
	begin(f, "restore", archive).ends(0, "channel move "+old+" NEW")
	begin(f, "doctor").ends(1, "the workspace "+old+" is gone")
	begin(f, "move", old+"-typo", moved).ends(1, "has no records")
	begin(f, "move", old, moved).ends(0, "now belong to "+moved, "Changed the paths")
	if said := begin(f, "doctor").ends(0); strings.Contains(said, "gone") {
		t.Error(said)
	}

	f.Boot()
	p.Await("the unsent picture", func(m fake.Message) bool { return m.File != nil })
	stillHasAll(p, old)
	p.Ask("@@write(made.txt=after) @@say(written again)", "written again")
	made, _ := filepath.Glob(filepath.Join(moved, ".chanfleet", "worktrees", "*", "made.txt"))
	if len(made) != 1 || contents(f, made[0])[made[0]] != "after" || strings.Contains(git(f, moved, "worktree", "list"), "prunable") {
		t.Errorf("the task did not go on in its worktree: %q", made)
	}
}

func TestMoveAfterACopyLeavesTheOriginalAlone(t *testing.T) {
	f := rig.New(t)
	_, p := liveIn(f)
	f.Stop()
	old, copied := f.Workspaces[0], f.AddWorkspace("copy")
	f.Must(os.CopyFS(copied, os.DirFS(old)))
	before := contents(f, old)
	f.Workspaces = []string{copied}
	begin(f, "move", old, copied).ends(0)
	f.Boot()
	stillHasAll(p, old)
	if !maps.Equal(before, contents(f, old)) {
		t.Error("the original has changed")
	}
}

func TestRestoreLeavesQwenCodesSettingsInForce(t *testing.T) {
	f := rig.New(t)
	p := f.Telegram("bot", nil).Person(1)
	f.Start()
	archive := filepath.Join(t.TempDir(), "backup.tar.gz")
	hold(f, p, "during")
	begin(f, "backup", archive).ends(0)
	f.Agent.Open("during")
	p.Sees("during")
	f.Stop()

	f.Must(os.MkdirAll(f.Home.Qwen, 0o700))
	f.Must(os.WriteFile(filepath.Join(f.Home.Qwen, "settings.json"), []byte(`{"channels": {"later": {"type": "web"}}}`), 0o600))
	begin(f, "list").ends(0, "later")
	begin(f, "restore", archive).ends(0)
	begin(f, "list").ends(0, "later")
}
