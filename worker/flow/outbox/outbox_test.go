package outbox_test

import (
	"context"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// platform is an adapter whose sends end as the test says.
type platform struct {
	chat.Adapter
	outbox *outbox.Outbox
	db     *store.DB

	mu sync.Mutex
	// fail sees each try; the part is shown unless it returns an error.
	fail  func(ctx context.Context, to chat.Target, part chat.Part) error
	shown []string
}

func (*platform) Capabilities() chat.Capabilities {
	return chat.Capabilities{Format: chat.Format{Markup: chat.TelegramHTML, Limit: 200}, MaxUpload: 1 << 20}
}

func (p *platform) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	if err := p.fail(ctx, to, part); err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shown = append(p.shown, part.Text)
	return "1", nil
}

func (p *platform) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	content, err := os.ReadFile(file.Path)
	if err == nil {
		_, err = p.Send(ctx, to, chat.Part{Text: "file: " + string(content)})
	}
	return err
}

// scenario runs play on fake time.
func scenario(t *testing.T, fail func(context.Context, chat.Target, chat.Part) error, play func(*testing.T, *platform)) {
	synctest.Test(t, func(t *testing.T) {
		s := flowtest.Env(t)
		p := &platform{fail: fail, db: s.DB}
		connected := make(chan struct{})
		close(connected)
		p.outbox = outbox.New(s, p, chatalias.New(s.Channel), filestore.New(t.TempDir(), math.MaxInt64, 1<<20), connected)
		play(t, p)
	})
}

func (p *platform) say(to chat.ID, text string) {
	p.outbox.Enqueue(outbox.Message{To: chat.Target{Chat: to}, Text: text})
}

// expect lets time pass, and checks the beginning of each message and how many replies are left.
func (p *platform) expect(t *testing.T, after time.Duration, left int, beginnings ...string) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	entries, err := store.Query(p.db, outbox.List)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.EqualFunc(p.shown, beginnings, strings.HasPrefix) || len(entries) != left || err != nil {
		t.Errorf("the chats show %q, want %q; the outbox has %+v, want %d; %v", p.shown, beginnings, entries, left, err)
	}
}

func fault(kind chat.Fault, cause error) error { return &chat.Error{Fault: kind, Err: cause} }

func hang(ctx context.Context) error {
	<-ctx.Done()
	return fault(chat.Unconfirmed, ctx.Err())
}

func TestAReplyWaitsOutADeadRouteThatIsNoticedLate(t *testing.T) {
	var dead atomic.Bool
	dead.Store(true)
	scenario(t, func(ctx context.Context, _ chat.Target, _ chat.Part) error {
		if dead.Load() {
			return hang(ctx)
		}
		return nil
	}, func(t *testing.T, p *platform) {
		p.say("a", "answer")
		time.Sleep(65 * time.Second)
		p.outbox.Reachable(false)
		time.Sleep(5 * time.Second)
		dead.Store(false)
		p.outbox.Reachable(true)
		p.expect(t, time.Minute, 0, "answer")
	})
}

func TestAPartThatIsNeverConfirmedIsSentTwiceAndTheChatIsTold(t *testing.T) {
	var tries atomic.Int32
	scenario(t, func(ctx context.Context, _ chat.Target, part chat.Part) error {
		if part.Text != "answer" {
			return nil
		}
		tries.Add(1)
		return hang(ctx)
	}, func(t *testing.T, p *platform) {
		p.say("a", "answer")
		if p.expect(t, time.Hour, 1, "The platform did not confirm"); tries.Load() != 2 {
			t.Errorf("%d tries", tries.Load())
		}
	})
}

func TestARefusedTextGoesPlainThenAsAFileAndElseTheChatIsTold(t *testing.T) {
	for name, c := range map[string]struct {
		refused string
		cause   error
		left    int
		shown   []string
	}{
		"its markup":    {"^<b>", fault(chat.Refused, io.EOF), 0, []string{"word"}},
		"its words":     {"^(<b>)?word", fault(chat.Refused, io.EOF), 0, []string{"file: word", "The platform refused my message as text"}},
		"the file too":  {"word", fault(chat.Refused, io.EOF), 1, []string{"The platform refused my message, so"}},
		"everything":    {".", fault(chat.Refused, io.EOF), 1, nil},
		"by a firewall": {"^(<b>)?word", chat.ErrIntercepted, 0, []string{"file: word", "The platform refused my message as text"}},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(_ context.Context, _ chat.Target, part chat.Part) error {
				if regexp.MustCompile(c.refused).MatchString(part.Text) {
					return c.cause
				}
				return nil
			}, func(t *testing.T, p *platform) {
				p.say("a", "**word**")
				p.expect(t, time.Hour, c.left, c.shown...)
			})
		})
	}
}

func TestHangingChatsHoldUpNoOther(t *testing.T) {
	scenario(t, func(ctx context.Context, to chat.Target, _ chat.Part) error {
		if to.Chat != "healthy" {
			return hang(ctx)
		}
		return nil
	}, func(t *testing.T, p *platform) {
		for i := range 20 {
			p.say(chat.ID(strconv.Itoa(i)), "stuck")
		}
		synctest.Wait()
		p.say("healthy", "answer")
		p.expect(t, 2*time.Second, 20, "answer")
	})
}

func TestALimitHoldsItsChatForTheWholeWaitAndKeepsTheOrder(t *testing.T) {
	var limited atomic.Bool
	scenario(t, func(_ context.Context, to chat.Target, _ chat.Part) error {
		if to.Chat == "a" && !limited.Swap(true) {
			return &chat.Error{Fault: chat.Limited, Wait: 40 * time.Second, Err: io.EOF}
		}
		return nil
	}, func(t *testing.T, p *platform) {
		p.say("a", "first")
		p.say("a", "second")
		p.say("b", "elsewhere")
		p.expect(t, 39*time.Second, 2, "elsewhere")
		p.expect(t, 2*time.Second, 0, "elsewhere", "first", "second")
	})
}

func TestAHeldReplyGoesWithTheChatsNextMessage(t *testing.T) {
	scenario(t, func(_ context.Context, to chat.Target, _ chat.Part) error {
		if to.Handle != "fresh" {
			return fault(chat.Held, io.EOF)
		}
		return nil
	}, func(t *testing.T, p *platform) {
		p.say("a", "answer")
		p.expect(t, 24*time.Hour, 1)
		p.outbox.Heard(chat.Target{Chat: "a", Handle: "fresh"})
		p.expect(t, 0, 0, "answer")
	})
}
