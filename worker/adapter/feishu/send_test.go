package feishu_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	api "github.com/chanfleet/chanfleet/test/fake/feishu"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

func TestAnswerOutlivesARecalledQuestion(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	for _, in := range []fake.Place{s.Group(1), s.Thread(1, 8)} {
		asked := r.Hear(fake.Inbound{From: s.User(1), In: in, Text: "hello", Mention: true})
		if shown := r.Deliver(asked.Reply, in, chat.Part{Text: "first"}); shown.ReplyTo != asked.ID {
			t.Errorf("the answer replies to %q, want %q", shown.ReplyTo, asked.ID)
		}
		s.Recall(asked.ID)
		r.Deliver(asked.Reply, in, chat.Part{Text: "second"})
	}
}

func TestSendToAUserIDRenewsAStaleToken(t *testing.T) {
	r, s := rig(t, api.Options{})
	r.Start()
	s.ExpireTokens()
	r.Deliver(chat.Target{Chat: chat.ID(s.User(3).ID)}, s.Direct(3), chat.Part{Text: "unasked"})
}

func TestAnyPartFitsACard(t *testing.T) {
	r, _ := rig(t, api.Options{})
	to, _ := r.Open()
	buttons := []chat.Button{{Label: "Allow", Command: "/approve k"}, {Label: "Always", Command: "/always k"}, {Label: "Deny", Command: "/deny k"}}
	for _, markdown := range []string{
		"```\n" + strings.Repeat(`"\`, 10_000), "```\n" + strings.Repeat("<&>", 10_000), "```\n" + strings.Repeat("\x01\t\n.", 5000),
		strings.Repeat("| a |\n|---|\n| b |\n\n", 9), "![chart](https://example.com/c.png)",
	} {
		for _, piece := range render.Split(markdown, "", r.Can.Format) {
			if _, err := r.Send(to, chat.Part{Text: piece.Text, Buttons: buttons}); err != nil {
				t.Errorf("%.20q: %v", markdown, err)
			}
		}
	}
}

func TestRefusedCardPassesAsPlainText(t *testing.T) {
	r, _ := rig(t, api.Options{})
	to, in := r.Open()
	part := chat.Part{Text: "![chart](https://example.com/c.png) &#42;"}
	_, err := r.Send(to, part)
	r.WantFault(err, chat.BadMarkup)
	part.Plain = true
	r.Deliver(to, in, part)
}

func TestChatLimitAsksForAPause(t *testing.T) {
	r, _ := rig(t, api.Options{FloodControl: true})
	to, _ := r.Open()
	var err error
	for err == nil {
		_, err = r.Send(to, chat.Part{Text: "more"})
	}
	if got := r.WantFault(err, chat.Limited); got.Wait <= 0 {
		t.Errorf("waits %v", got.Wait)
	}
}

func TestPreviewThatCannotBeRecalledShrinks(t *testing.T) {
	r, s := rig(t, api.Options{NoRecall: true})
	to, in := r.Open()
	shown := r.Deliver(to, in, chat.Part{Text: "working", Preview: true, Buttons: []chat.Button{{Label: "Stop", Command: "/cancel"}}})
	r.Must(r.Adapter.(chat.Editor).Remove(r.Ctx, to, shown.ID))
	if left := s.Messages(in)[0]; left.Text != "…" || len(left.Buttons) > 0 {
		t.Errorf("left %+v", left)
	}
}

func TestRepeatedUploadShowsOnce(t *testing.T) {
	r, s := rig(t, api.Options{})
	to, in := r.Open()
	file := chat.File{Path: filepath.Join(t.TempDir(), "f"), Name: "broken.png", MIME: "image/png", Size: 8, Caption: "[review]", Key: "key"}
	r.Must(os.WriteFile(file.Path, []byte("no image"), 0o600))
	for range 2 {
		r.Must(r.Adapter.(chat.Uploader).Upload(r.Ctx, to, file))
	}
	if shown := s.Messages(in); len(shown) != 2 || shown[0].Text != file.Caption || shown[1].File.Name != file.Name {
		t.Errorf("the chat shows %+v", shown)
	}
	r.WantFault(r.Upload(to, fake.File{Name: "empty.txt"}), chat.Refused)
}
