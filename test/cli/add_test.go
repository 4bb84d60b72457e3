package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/fake/weixin"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// newcomer has no home yet, and an empty folder as PATH.
func newcomer(t *testing.T) (s *shell, path string) {
	t.Helper()
	s, path = newShell(t), t.TempDir()
	s.Must(os.RemoveAll(s.Home.Dir))
	s.Env = append(s.Env, "PATH="+path)
	return s, path
}

func setting(bot *rig.Bot, key string) string { return bot.Settings()[key].(string) }

func TestNewcomerGetsAnAnswerWithNoFileEdited(t *testing.T) {
	s, path := newcomer(t)
	self, err := os.Executable()
	s.Must(err)
	qwen := filepath.Join(path, "qwen")
	s.write(qwen, "#!/bin/sh\nexec '"+self+"' "+scripted.Arg+" -modes default -dir '"+s.Agent.Dir+"'\n")
	s.Must(os.Chmod(qwen, 0o700))
	bot := s.unconfigured(telegram.Start(telegram.Options{}))
	owner, stranger := bot.Person(1), bot.Person(2)
	stranger.User.Name = owner.User.Name
	early := bot.Say(stranger.Inbound("@@say(intruder) \x1b[2J"))

	add := s.open("channel", "add", "--set", "baseUrl="+setting(bot, "baseUrl"))
	add.answer("Platform [1]: ", "99")
	add.answer("Platform [1]: ", "telegram")
	add.answer("name for this channel [telegram]: ", "")
	add.shows("@BotFather").answer("Bot token (hidden): ", "111:mistyped-token")
	add.shows("That did not work").answer("Bot token (hidden): ", " "+setting(bot, "token"))
	add.shows("Connected to Telegram as @"+telegram.Username).answer("Trust this folder?", "y")
	add.shows("the agent qwen").shows("is logged in").answer("named tasks?", "y")
	add.shows("Now send @" + telegram.Username)
	add.shows("intruder").answer("Is that you?", "")
	add.shows("Waiting for you")
	bot.Say(owner.Inbound("/help with a slip"))
	add.shows("with a slip").answer("Is that you?", "")
	add.shows("write to the bot again")
	bot.Say(owner.Inbound("@@say(my first answer)"))
	add.shows("my first answer").answer("Is that you?", "y")
	add.exits(0).has(`To start it, run:\s+serve\s+$`).lacks("mistyped", "\x1b[2J")

	if bot.Acked(early) || len(s.Agent.Prompts("")) > 0 {
		t.Error("the wizard took a stranger's message, or ran a turn")
	}
	text{t, s.read(s.Home.Settings())}.lacks(bot.Secrets()...).has(`"multiSession": true`, `"approvals": "operators"`, `"operators": \[\s*"`+string(owner.User.ID)+`"\s*]`)
	s.Must(filepath.WalkDir(s.Workspaces[0], func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != ".gitignore" { // The sandbox prepares the folder for worktrees.
			t.Errorf("the workspace now holds %s", path)
		}
		return err
	}))

	s.open("serve", "--port=0")
	owner.Sees("my first answer")
	stranger.Sees("pairing approve telegram")
	owner.Ask("@@say(and the next)", "and the next")
	if first, strangers := s.Agent.Prompts("my first answer"), s.Agent.Prompts("intruder"); len(first) != 1 || len(strangers) != 0 {
		t.Errorf("the owner's message ran %d times, and the stranger's %d", len(first), len(strangers))
	}
	text{t, strings.ReplaceAll(s.ok("doctor").all, "warn  sandbox", "")}.lacks("warn", "FAIL") // Not every machine has one.
}

func TestWizardAsksWhereAForgeIsBeforeItsToken(t *testing.T) {
	s := newShell(t)
	s.Save()
	bot := s.unconfigured(rig.Platforms()["gitlab"]())
	add := s.open("channel", "add", "ops", "--type=gitlab")
	add.answer("API address [https://gitlab.com]: ", setting(bot, "baseUrl"))
	add.answer("(hidden): ", setting(bot, "token"))
	add.shows("Connected to GitLab")
}

func TestOwnerWhoPairsLater(t *testing.T) {
	s := newShell(t)
	s.Save()
	bot := s.unconfigured(telegram.Start(telegram.Options{}))
	s.Env = append(s.Env, "BOT="+setting(bot, "token"))
	s.open("channel", "add", "ops", "--type=telegram", "--pair-later", "--set=token=$BOT", "--set=baseUrl="+setting(bot, "baseUrl")).
		exits(0).has("channel pairing approve --operator -- ops CODE")
	text{t, s.read(s.Home.Settings())}.has(`"token": "\$BOT"`)
	if polls := bot.Calls(fake.Receive); polls > 0 {
		t.Errorf("the wizard polled %d times", polls)
	}
	s.standalone()
	owner := bot.Person(1)
	s.ok("pairing", "approve", "--operator", "--", "ops", askCode(s, owner))
	owner.Ask("@@say(paired)", "paired")
}

func TestPracticeAgentAndStartAsTheFirstMessage(t *testing.T) {
	s, _ := newcomer(t)
	bot := s.unconfigured(telegram.Start(telegram.Options{}))
	owner := bot.Person(1)
	bot.Say(owner.Inbound("/start"))
	args := []string{"add", "ops", "--type=telegram", "--set=baseUrl=" + setting(bot, "baseUrl"), "--set=token=" + setting(bot, "token")}

	add := s.open("channel", args...)
	add.answer("Trust this folder?", "n")
	add.exits(1).has("nothing was added")
	add = s.open("channel", args[:len(args)-1]...)
	add.shows("(hidden): ").press(ctrlC).exits(1).has("cancelled")
	if saved := s.read(s.Home.Settings()) + s.read(s.Home.Secrets()); saved != "" {
		t.Errorf("a wizard that was given up saved %s", saved)
	}

	add = s.open("channel", append(args, "--trust")...)
	add.shows("No coding agent is installed").answer("practice agent for now?", "y")
	add.answer("Is that you?", "y")
	add.exits(0)
	s.standalone()
	owner.Ask("hello", "practice")
	if greetings := strings.Count(owner.Transcript(), "/help"); greetings != 1 {
		t.Errorf("/start was answered %d times:\n%s", greetings, owner.Transcript())
	}
}

func TestAddInAScriptThenListAndRemove(t *testing.T) {
	s := newShell(t)
	s.bot("ops", nil)
	s.Start("--channel=ops")
	bot := s.unconfigured(telegram.Start(telegram.Options{}))
	s.Env = append(s.Env, "BOT="+setting(bot, "token"), "WRONG=111:wrong-token")
	add := func(more ...string) []string {
		return append([]string{"add", "--type=telegram", "--set=baseUrl=" + setting(bot, "baseUrl")}, more...)
	}
	before := s.read(s.Home.Settings())
	for want, args := range map[string][]string{
		`--type must be one of telegram`: {"add"},
		`needs "token": give it with`:    add(),
		`has no setting "tokn"`:          add("--set", "tokn=x"),
		`--set takes KEY=VALUE`:          add("--set", setting(bot, "token")),
		`must be exported`:               add("--set-env", "token=UNSET"),
		`UNSET`:                          add("--set", "token=$UNSET"),
		`refuses the bot`:                add("--set-env", "token=WRONG"),
		`named "ops" already`:            add("ops", "--set-env", "token=BOT"),
		`dmPolicy: must be`:              add("--set-env", "token=BOT", "--set", "dmPolicy=maybe"),
		`agent.*must be|no agent preset`: add("--set-env", "token=BOT", "--agent", "nonesuch"),
		`is not trusted`:                 add("--set-env", "token=BOT", "--workspace", t.TempDir()),
	} {
		s.fails(args...).has(want)
	}
	if s.read(s.Home.Settings()) != before {
		t.Fatal("a refused add changed the settings")
	}

	owner := bot.Person(1)
	s.pipe(0, setting(bot, "token")+"\r\n", add("new", "--set-stdin", "token", "--owner", string(owner.User.ID), "--set", "debounceMs=1")...).
		has("channel set -- ops new")
	s.ok("set", "--", "ops", "new")
	owner.Ask("@@say(added)", "added")
	s.ok("list").has(`new +telegram +running +` + s.Workspaces[0] + ` +` + s.Home.Settings())
	connects := bot.Calls(fake.Connect)
	s.fails(add("twin", "--set", "token=$BOT")...).has(`this bot is the channel "new" already`)
	if bot.Calls(fake.Connect) != connects {
		t.Error("the wizard connected to a running bot")
	}

	asked := s.open("channel", "remove", "new")
	asked.answer("Remove new", "")
	asked.exits(1)
	s.ok("remove", "new").has("Removed new")
	s.ok("status").has("ops +connected").lacks("new", "Settings:")
	text{t, s.read(s.Home.Settings()) + s.read(s.Home.Secrets())}.lacks(`"new"`, setting(bot, "token"))
}

func TestListAndRemoveWhatCannotRun(t *testing.T) {
	s := newShell(t)
	s.ok("list").has("run `channel add`")
	s.Channels["lost"] = rig.Keys{"type": "web", "cwd": filepath.Join(s.Workspaces[0], "gone")}
	s.Channels["shy"] = rig.Keys{"type": "web", "cwd": s.AddWorkspace("site")}
	s.Save()
	s.write(filepath.Join(s.Home.Qwen, "settings.json"), `{"channels": {"old": {"type": "telegram"}}}`)
	s.ok("list").has(`lost +- +invalid`, `shy +web +untrusted`, `old +telegram +invalid .*\.qwen`, `old: .*token`)
	s.fails("remove", "old").has("never writes; edit it there")
	s.ok("remove", "lost")
	if left := decode[[]struct{ Name string }](s.ok("list", "--json")); len(left) != 2 {
		t.Errorf("left are %v", left)
	}
	s.write(s.Home.Settings(), "{ broken")
	s.fails("list").has(`settings.json:1`)
	s.fails("add", "--type=web").has(`settings.json:1`)
}

func TestWeChatLogin(t *testing.T) {
	s := newShell(t)
	s.Save()
	platform := weixin.Start(weixin.Options{})
	bot := s.unconfigured(platform)
	add := s.open("channel", "add", "wx", "--type=weixin", "--set=baseUrl="+platform.URL())
	add.exits(0).has("█▀▀▀▀▀█", weixin.QRPrefix, "Its operator is "+string(bot.User(1).ID))
	login := filepath.Join(s.Home.Logins(), "wx.json")
	s.Must(os.Remove(login))
	s.fails("start").has("run `channel login wx`")

	platform.PlayLogin(weixin.CodeExpired, weixin.NeedsDigits)
	again := s.open("channel", "login", "wx")
	again.shows("Scan this new code").answer("digits on your phone", weixin.VerifyCode)
	again.exits(0).has("Logged in")
	service := s.standalone()
	bot.Person(1).Ask("@@say(ni hao)", "ni hao")
	service.press(ctrlC).exits(0)

	s.ok("remove", "wx")
	if s.read(login) != "" {
		t.Error("the login outlives its channel")
	}
}

func TestAddTakesAVariableFromTheWorkspacesDotenv(t *testing.T) {
	s := newShell(t)
	s.Save()
	bot := s.unconfigured(telegram.Start(telegram.Options{}))
	s.write(filepath.Join(s.Workspaces[0], ".env"), "BOT="+setting(bot, "token")+"\n")
	s.ok("add", "--type=telegram", "--trust", "--pair-later", "--set=baseUrl="+setting(bot, "baseUrl"), "--set=token=$BOT")
	text{t, s.read(s.Home.Settings())}.has(`"token": "\$BOT"`)
}

func TestAddSaysWhoGetsIn(t *testing.T) {
	for want, flags := range map[string][]string{
		`Anyone who finds the bot`:     {"--owner=42", "--set=senderPolicy=open"},
		`those whom you have listed`:   {"--set=allowedUsers=42"},
		`yet: fill its "allowedUsers"`: {"--set=senderPolicy=allowlist"},
	} {
		t.Run(want, func(t *testing.T) {
			s := newShell(t)
			s.Save()
			bot := s.unconfigured(telegram.Start(telegram.Options{}))
			add := []string{"add", "--type=telegram", "--set=baseUrl=" + setting(bot, "baseUrl"), "--set=token=" + setting(bot, "token")}
			s.ok(append(add, flags...)...).has(want).lacks("Nobody else", "answers with a code")
		})
	}
}

func TestAddRefusesAListInBrackets(t *testing.T) {
	s := newShell(t)
	s.Save()
	s.fails("add", "--type=web", `--set=deniedUsers=["42"]`).has("with commas between them")
}
