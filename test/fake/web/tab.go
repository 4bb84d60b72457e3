package web

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// message is an entry of the transcript on the wire.
type message struct {
	ID, ReplyTo chat.MessageID
	Own         bool
	HTML, Text  string
	Buttons     []chat.Button
	Files       []file
}

// tab copies the channel's event stream into the Core.
type tab struct {
	browser *Browser
	// Only follow uses these. previews has each one's source.
	lastID   string
	previews map[chat.MessageID]string

	mu sync.Mutex
	// cut ends the open stream; it is nil unless the tab follows one.
	cut context.CancelFunc
	// waiting are closed once the next attempt has caught up, or has failed.
	waiting []chan struct{}
}

func newTab(b *Browser) *tab { return &tab{browser: b, previews: map[chat.MessageID]string{}} }

// reconnect returns when a new connection has caught up, or has failed.
func (t *tab) reconnect() {
	settled := make(chan struct{})
	t.mu.Lock()
	if t.cut == nil {
		close(settled)
	} else {
		t.waiting = append(t.waiting, settled)
		t.cut()
	}
	t.mu.Unlock()
	<-settled
}

// begin starts an attempt, and returns what settles those who asked for it.
func (t *tab) begin(cut context.CancelFunc) (settle func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	waiting := t.waiting
	t.cut, t.waiting = cut, nil
	return sync.OnceFunc(func() {
		for _, settled := range waiting {
			close(settled)
		}
	})
}

func (t *tab) follow(ctx context.Context) {
	defer func() { t.begin(nil)() }()
	for more := true; more; more = rest(ctx, nil) {
		attempt, cut := context.WithCancel(ctx)
		settle := t.begin(cut)
		t.read(attempt, settle)
		settle()
		cut()
	}
}

func (t *tab) read(ctx context.Context, caughtUp func()) {
	r := t.browser.request(ctx, http.MethodGet, "/events", nil)
	r.Header.Set("Accept", "text/event-stream")
	r.Header.Set("Last-Event-ID", t.lastID)
	response, err := t.browser.client.Do(r)
	if err != nil {
		return
	}
	defer response.Body.Close()
	t.browser.Check(fake.Receive, owner)
	lines, fields := bufio.NewScanner(response.Body), map[string]string{}
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		if name, value, ok := strings.Cut(lines.Text(), ":"); ok {
			fields[name] = strings.TrimPrefix(value, " ")
			continue
		}
		if !t.handle(ctx, fields["event"], []byte(fields["data"])) {
			return
		}
		if id, ok := fields["id"]; ok {
			t.lastID = id
		}
		if fields["event"] == "live" {
			caughtUp()
		}
		clear(fields)
	}
}

// handle reports whether the event was taken in whole.
func (t *tab) handle(ctx context.Context, event string, data []byte) bool {
	switch event {
	case "message":
		var m message
		return json.Unmarshal(data, &m) == nil && (m.Own || t.show(ctx, m))
	case "edit":
		var m message
		if json.Unmarshal(data, &m) != nil {
			return false
		}
		if !m.Own {
			t.edit(t.seen(m))
		}
		return true
	case "live":
		var live struct {
			Previews []message
			TypingMs int
		}
		if json.Unmarshal(data, &live) != nil {
			return false
		}
		if live.TypingMs > 0 {
			t.browser.Check(fake.Typing, owner)
		}
		t.showPreviews(live.Previews)
		return true
	}
	return event == "reset" || event == "work"
}

func (t *tab) edit(shown fake.Message) {
	t.browser.Edit(shown.ID, func(old *fake.Message) { old.Text, old.Source, old.Buttons = shown.Text, shown.Source, shown.Buttons })
}

// show gives no Key, so that a message that the channel repeats shows twice.
func (t *tab) show(ctx context.Context, m message) bool {
	shown := t.seen(m)
	for _, f := range m.Files {
		status, data := t.browser.fetch(ctx, http.MethodGet, "/files/"+f.Ref, nil)
		if status != http.StatusOK && !final(status) {
			return false
		}
		shown.File = &fake.File{Name: f.Name, MIME: f.MIME, Data: data}
	}
	t.browser.Post(shown)
	return true
}

func (t *tab) showPreviews(previews []message) {
	earlier := t.previews
	t.previews = map[chat.MessageID]string{}
	for _, m := range previews {
		shown := t.seen(m)
		shown.Silent = true
		if source, known := earlier[m.ID]; !known {
			t.browser.Post(shown)
		} else if source != shown.Source {
			t.edit(shown)
		}
		t.previews[m.ID] = shown.Source
		delete(earlier, m.ID)
	}
	for id := range earlier {
		t.browser.Delete(id)
	}
}

func (t *tab) seen(m message) fake.Message {
	shown := fake.Message{
		ID: m.ID, In: t.browser.Direct(1), ReplyTo: m.ReplyTo, Buttons: m.Buttons,
		Source: m.HTML + m.Text, Text: visible(m.HTML) + m.Text,
	}
	if asked, ok := t.browser.Event(m.ReplyTo); ok {
		shown.In = asked.In
	}
	return shown
}

// visible is the text of HTML, with a line for each block.
func visible(source string) string {
	var text strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(source)); ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return strings.TrimSpace(text.String())
		case html.TextToken:
			text.Write(tokens.Text())
		default:
			switch string(tokens.Raw()) {
			case "<br>", "</p>", "</li>", "</pre>", "</tr>":
				text.WriteByte('\n')
			}
		}
	}
}
