package media

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
)

func TestReceivedFilesExpireBeforeThoseWaitingToBeSent(t *testing.T) {
	shelf := Shelf(t.TempDir())
	in, out := shelf.path(received, "a.txt", "1"), shelf.path(sent, "b.txt", "2")
	if err := errors.Join(save(in, strings.NewReader("a"), 1), save(out, strings.NewReader("b"), 1)); err != nil {
		t.Fatal(err)
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	for _, step := range []struct {
		days    int
		in, out bool
	}{{6, true, true}, {8, false, true}, {31, false, false}} {
		if err := shelf.Expire(time.Now().Add(time.Duration(step.days) * 24 * time.Hour)); err != nil || exists(in) != step.in || exists(out) != step.out {
			t.Errorf("after %d days: received %v, sent %v, %v", step.days, exists(in), exists(out), err)
		}
	}
}

func TestRefusedContentLeavesNoFile(t *testing.T) {
	var secrets redact.Set
	secrets.Add("canary-secret")
	const found = reason("found")
	for want, content := range map[error]io.Reader{
		tooLarge(20): strings.NewReader(strings.Repeat("x", 21)),
		found:        secrets.Guard(iotest.OneByteReader(strings.NewReader("a canary-secret b")), found),
	} {
		path := Shelf(t.TempDir()).path(sent, "file", "key")
		err := save(path, content, 20)
		if _, statErr := os.Stat(path); !errors.Is(err, want) || statErr == nil {
			t.Errorf("got %v, want %v and no file", err, want)
		}
	}
}

func TestMarkersInCodeAndPlainLinksSendNothing(t *testing.T) {
	text := "[main](main.go) ![web](https://example.com/a.png) `![x](code.png)`\n```\n[FILE: example.txt]\n```\n"
	rest, paths := references(text + "![chart](out/my%20chart.png)\n[FILE: report.pdf]\n")
	if strings.Join(paths, ",") != "out/my chart.png,report.pdf" || rest != text+"![chart](out/my%20chart.png)\n" {
		t.Errorf("got %q and %q", paths, rest)
	}
}
