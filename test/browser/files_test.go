//go:build browser

package browser

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestFilesGoBothWays(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	dir := t.TempDir()
	picture, huge := filepath.Join(dir, "pixel.png"), filepath.Join(dir, "huge.bin")
	f.Must(os.WriteFile(picture, []byte(scripted.PNG), 0o600))
	f.Must(os.WriteFile(huge, make([]byte, 25<<20+1), 0o600))
	p.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{huge, picture}))
	p.see(".toast", "“huge.bin” is not attached: it is over 25 MiB")
	p.see(".attachments", "pixel.png")
	p.screenshot("attaching")

	const script = "<script>document.title = 'ran'</script>"
	report := filepath.Join(f.Workspaces[0], "report.html")
	f.Must(os.WriteFile(report, []byte(script), 0o600))
	p.click(".toast button", "Dismiss")
	p.say("@@image " + scripted.Do("link", "file://"+report))
	if images := f.Agent.Await("@@image").Images; len(images) != 1 || string(images[0].Data) != scripted.PNG {
		t.Errorf("the agent got %d images, or a changed one", len(images))
	}
	p.until("document.querySelector('.agent .file img')?.naturalWidth === 1")
	saved := filepath.Join(p.downloads(), "report.html")
	p.click(".agent .file", "report.html")
	f.Eventually("the download", func() bool {
		got, _ := os.ReadFile(saved)
		return string(got) == script
	})
	p.screenshot("files")
}

func TestADownloadKeepsItsName(t *testing.T) {
	// download returns the name that the browser gave the file.
	download := func(t *testing.T, name string) (*page, string) {
		f := newFleet(t)
		p := start(t, f)
		dir, path := p.downloads(), filepath.Join(f.Workspaces[0], name)
		f.Must(os.WriteFile(path, []byte("content"), 0o600))
		p.say(scripted.Do("say", "[FILE: "+path+"]"))
		p.click(".agent .file", "")
		var saved []os.DirEntry
		f.Eventually("the download", func() bool {
			saved, _ = os.ReadDir(dir)
			return len(saved) == 1 && !strings.HasSuffix(saved[0].Name(), ".crdownload") && !strings.HasPrefix(saved[0].Name(), ".org.chromium")
		})
		return p, saved[0].Name()
	}
	t.Run("with spaces and Chinese", func(t *testing.T) {
		if _, saved := download(t, "报告 final (v2).csv"); saved != "报告 final (v2).csv" {
			t.Errorf("it is saved as %q", saved)
		}
	})
	t.Run("or says what the browser does to it", func(t *testing.T) {
		p, saved := download(t, ".gitignore")
		if saved != "gitignore" {
			t.Errorf("it is saved as %q, so the page's notice is wrong", saved)
		}
		p.see(".agent .file", ".gitignore")
		p.see(".toast", "“.gitignore” without its first dot")
	})
}

func TestLargestFileArrivesWhole(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	data, path := make([]byte, 25<<20), filepath.Join(t.TempDir(), "dump 报告.bin")
	rand.Read(data)
	f.Must(os.WriteFile(path, data, 0o600))
	p.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{path}))
	p.say("look") // It waits for the upload.
	p.see(".log .own .file", "dump 报告.bin")
	_, named, _ := strings.Cut(f.Agent.Await("look").Text, "[Attached file: ")
	copied, _, _ := strings.Cut(named, "]")
	if got, err := os.ReadFile(copied); !bytes.Equal(got, data) {
		t.Errorf("the agent's copy differs, with %d bytes: %v", len(got), err)
	}
}

func TestAttachmentsStayWithTheirText(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	path := filepath.Join(t.TempDir(), "notes.txt")
	f.Must(os.WriteFile(path, []byte("notes"), 0o600))
	p.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{path}))
	p.see(".attachments", "5 B")
	p.visit("Fleet")
	p.visit("Chat")
	p.see(".attachments", "notes.txt")
	p.do(chromedp.Reload())
	p.see(".attachments", "notes.txt")
	p.say("look")
	f.Agent.Await("notes.txt")
}
