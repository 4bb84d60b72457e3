package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

var photo = fake.File{Name: "photo.png", MIME: "image/png", Data: []byte(scripted.PNG)}

func TestAlbumIsOneTurnAndAnOversizedFileCostsOnlyItself(t *testing.T) {
	f, bot := prepare(t, rig.Keys{"dispatchMode": "steer"})
	p := bot.Person(1)
	in := p.Inbound("compare")
	in.Files = []fake.File{photo, photo, photo, {Name: "film.mp4", MIME: "video/mp4", Data: make([]byte, 90<<20)}}
	bot.Say(in)
	f.Start()
	contains(t, p.Sees("skipped").Text, "film.mp4", "larger than")
	p.Sees("ok")
	prompt := f.Agent.Await("compare")
	contains(t, prompt.Text, "film.mp4 was skipped")
	equal(t, "images", len(prompt.Images), 3)
	equal(t, "image", string(prompt.Images[0].Data), scripted.PNG)
	ran(f, "", 1)
}

func TestTextThatThePlatformCutUpIsOneTurn(t *testing.T) {
	f, bot := prepare(t, nil)
	p := bot.Person(1)
	bot.Say(p.Inbound("start " + strings.Repeat("a", 4090)))
	bot.Say(p.Inbound("the rest"))
	f.Start()
	contains(t, f.Agent.Await("start").Text, "the rest")
}

func TestOtherFilesReachTheAgentByASafePath(t *testing.T) {
	f, bot := start(t, nil)
	p := bot.Person(1)
	in := p.Inbound("read it")
	in.Files = []fake.File{{Name: "../../.my notes];$(x).txt", MIME: "text/plain", Data: []byte("notes")}}
	p.Send(in)
	prompt := f.Agent.Await("read it")
	path := regexp.MustCompile(`\[Attached file: (.*)\]`).FindStringSubmatch(prompt.Text)[1]
	equal(t, "name", filepath.Base(path), "my_notes____x_.txt")
	equal(t, "in the state folder", strings.HasPrefix(path, f.Home.State(f.Workspaces[0])), true)
	equal(t, "images", len(prompt.Images), 0)
	content, err := os.ReadFile(path)
	f.Must(err)
	equal(t, "content", string(content), "notes")
}

func TestNothingIsDownloadedForAStrangerAndTextSurvivesAFailure(t *testing.T) {
	f, bot := prepare(t, nil)
	f.Channels["bot"]["deniedUsers"] = ids(bot, 2)
	f.Start()
	stranger, p := bot.Person(2), bot.Person(1)
	in := stranger.Inbound("")
	in.Files = []fake.File{photo}
	stranger.Send(in)
	turn(f, p, "fence")
	equal(t, "downloads", bot.Calls(fake.Download), 0)

	bot.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Download})
	in = p.Inbound(say("survived"))
	in.Files = []fake.File{photo}
	p.Send(in)
	p.Sees("could not be downloaded")
	p.Sees("survived")
}

func TestAgentSendsFilesOnlyFromInsideTheWorkspace(t *testing.T) {
	f, bot := start(t, nil)
	root, p := f.Workspaces[0], bot.Person(1)
	for name, content := range map[string]string{"chart.png": scripted.PNG, "my report.txt": "report", ".env": "A=1", "../outside.txt": "private"} {
		f.Must(os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	f.Must(os.Symlink("../outside.txt", filepath.Join(root, "link.txt")))
	f.Must(syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600))

	for _, path := range []string{".env", "../outside.txt", "link.txt", f.Home.Settings(), "missing.txt", "pipe", "."} {
		contains(t, p.Ask(say("Here.\n[FILE: "+path+"]"), "was not sent").Text, "Here.")
	}
	p.Ask(say("See [the report](my%20report.txt)."), "the report")
	equal(t, "uploads", bot.Calls(fake.Upload), 0)

	file := func(text, content string) {
		t.Helper()
		p.Say(text)
		p.Await("a file", func(m fake.Message) bool { return m.File != nil && string(m.File.Data) == content })
	}
	file(say("![chart](chart.png)"), scripted.PNG)
	file(say("[FILE: my report.txt]"), "report")
	file("@@image", scripted.PNG)
	file(scripted.Do("link", "file://"+root+"/my%20report.txt"), "report")

	bot.Inject(fake.Fault{Kind: fake.Forbidden, Op: fake.Upload})
	p.Ask(say("The text. ![](chart.png)"), "The text.")
	p.Sees("could not be sent")
}

func TestFilesPastTheListedRefusalsAreCounted(t *testing.T) {
	f, bot := start(t, nil)
	var answer strings.Builder
	for i := range 25 {
		name := strconv.Itoa(i) + ".txt"
		f.Must(os.WriteFile(filepath.Join(f.Workspaces[0], name), []byte("text"), 0o600))
		answer.WriteString("[FILE: " + name + "]\n")
	}
	shown := bot.Person(1).Ask(say(answer.String()+"[FILE: 24.txt]"), "was not sent").Text
	contains(t, shown, "19.txt", "5 more files were not sent")
}
