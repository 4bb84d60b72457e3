//go:build vendorsdk

package npm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/qq"
	"github.com/chanfleet/chanfleet/test/fake/wecom"
	"github.com/chanfleet/chanfleet/test/fake/weixin"
)

// converse runs a bot that is written on the vendor's package. A person writes and sends a
// file; the bot repeats the text, sends the file back and, if it can, offers a button.
func converse(t *testing.T, p fake.Platform, buttons bool) {
	t.Cleanup(p.Close)
	settings, err := json.Marshal(p.Settings())
	must(t, err)
	installed := packages(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	place, file := p.Direct(1), fake.File{Name: "报告 1.pdf", MIME: "application/pdf", Data: bytes.Repeat([]byte("%PDF\x00\xff"), 100_000)}
	p.Say(p.Address(1, "你好 🙂"))
	p.Say(fake.Inbound{From: p.User(1), In: place, Files: []fake.File{file}})
	if buttons {
		go func() {
			if card, err := p.Await(ctx, place, func(m fake.Message) bool { return len(m.Buttons) > 0 }); err == nil {
				p.Press(p.User(1), card, card.Buttons[0])
			}
		}()
	}

	node := exec.CommandContext(ctx, "node", "testdata/"+p.Type()+".mjs")
	node.Env = []string{"HOME=" + t.TempDir(), "PACKAGES=" + installed, "SETTINGS=" + string(settings)}
	if printed, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed[max(0, len(printed)-4000):])
	}

	shown := p.Messages(place)
	if len(shown) < 2 || shown[0].Text != "heard 你好 🙂" || shown[1].File == nil {
		t.Fatalf("the chat shows %+v", shown)
	}
	if back := shown[1].File; back.Name != file.Name || !bytes.Equal(back.Data, file.Data) {
		t.Errorf("the file came back as %q, with %d of %d bytes", back.Name, len(back.Data), len(file.Data))
	}
	if last := shown[len(shown)-1]; buttons && last.Text != "pressed" {
		t.Errorf("the last message is %q", last.Text)
	}
}

func TestWeCom(t *testing.T) { converse(t, wecom.Start(wecom.Options{}), true) }

func TestWeChat(t *testing.T) {
	s := weixin.Start(weixin.Options{Hold: 100 * time.Millisecond})
	if converse(t, s, false); s.Calls(fake.Typing) != 2 || s.Typing.Load() {
		t.Errorf("after %d typing calls, the signal is %v", s.Calls(fake.Typing), s.Typing.Load())
	}
}

func TestQQ(t *testing.T) {
	s := qq.Start(qq.Options{})
	if converse(t, s, true); s.Calls(fake.Typing) != 1 || s.Pushes.Load() != 1 {
		t.Errorf("%d typing signals and %d proactive messages, want one each", s.Calls(fake.Typing), s.Pushes.Load())
	}
}
