// Package web plays the browser to a web channel. As the console does, it repeats
// a post until it is accepted, and resumes the transcript after a break.
package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	owner = "owner"
	pause = 10 * time.Millisecond
)

// Browser is a fake.Platform. It has no server of its own to fail, so injected
// faults have no effect.
type Browser struct {
	*fake.Core
	client *http.Client
	// Visit sets these.
	url, token string
	leave      context.CancelFunc
	tab        *tab

	said    chan struct{}
	running sync.WaitGroup
}

// Start returns a browser that has no page open.
func Start() *Browser {
	b := &Browser{client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, leave: func() {}, said: make(chan struct{}, 1)}
	b.Core = fake.NewCore(fake.Spec{
		Type:     "web",
		Traits:   fake.Traits{Direct: true, Redelivery: true},
		Settings: func(string) map[string]any { return map[string]any{} },
		User:     func(int) string { return owner },
	})
	b.tab = newTab(b)
	b.Start(http.NotFoundHandler())
	return b
}

// Visit opens the chat at url, such as DAEMON/chat/NAME. Call it once.
func (b *Browser) Visit(url, token string) {
	ctx, leave := context.WithCancel(context.Background())
	b.url, b.token, b.leave = url, token, leave
	b.tab.begin(func() {}) // From now on, a reconnect waits for an attempt.
	b.running.Go(func() { b.tab.follow(ctx) })
	b.running.Go(func() { b.postAll(ctx) })
}

// Close implements fake.Platform.
func (b *Browser) Close() {
	b.leave()
	b.running.Wait()
	b.Core.Close()
}

// Direct implements fake.Platform. The channel has one chat, so from 2 on, a place
// is the part of it that answers what was said there.
func (b *Browser) Direct(n int) fake.Place {
	if n == 1 {
		return fake.Place{Chat: owner}
	}
	return fake.Place{Chat: owner, Thread: chat.ThreadID(strconv.Itoa(n))}
}

// Address implements fake.Platform.
func (b *Browser) Address(n int, text string) fake.Inbound {
	return fake.Inbound{From: b.User(n), In: b.Direct(n), Text: text}
}

// Messages implements fake.Platform. It first catches up with the channel.
func (b *Browser) Messages(in fake.Place) []fake.Message {
	b.tab.reconnect()
	return b.Core.Messages(in)
}

// Say implements fake.Platform.
func (b *Browser) Say(in fake.Inbound) chat.MessageID {
	id := b.Core.Say(in)
	routines.Wake(b.said)
	return id
}

// DropLinks implements fake.Platform.
func (b *Browser) DropLinks() { b.tab.reconnect() }

// StallLinks implements fake.Platform. The page ends a silent link itself.
func (b *Browser) StallLinks() { b.tab.reconnect() }

// postAll polls, because Core wakes only the links of its own server.
func (b *Browser) postAll(ctx context.Context) {
	for done := 0; rest(ctx, b.said); {
		for _, e := range b.Since(done) {
			if !b.post(ctx, e) {
				break
			}
			done = e.Seq
		}
	}
}

// file is an attachment on the wire.
type file struct {
	Ref  string `json:"ref"`
	Name string `json:"name"`
	MIME string `json:"mime"`
}

// post makes one attempt, and reports whether the answer is final.
func (b *Browser) post(ctx context.Context, e fake.Event) bool {
	post := struct {
		ID    chat.MessageID `json:"id"`
		Text  string         `json:"text"`
		Files []file         `json:"files"`
		Under chat.MessageID `json:"under,omitempty"`
	}{ID: e.ID, Text: e.Text}
	if e.Under != nil {
		post.Text, post.Under = e.Button.Command, e.Under.ID
	}
	for _, attached := range e.Files {
		uploaded := file{Name: attached.Name, MIME: attached.MIME}
		status, answer := b.fetch(ctx, http.MethodPost, "/files", attached.Data)
		if status != http.StatusCreated || json.Unmarshal(answer, &uploaded) != nil {
			return final(status)
		}
		post.Files = append(post.Files, uploaded)
	}
	body, err := json.Marshal(post)
	if err != nil || e.Garbled {
		body = []byte(`{"id":`)
	}
	status, _ := b.fetch(ctx, http.MethodPost, "/messages", body)
	if status == http.StatusAccepted {
		b.Ack(e.Seq)
		return true
	}
	return final(status)
}

func final(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusGone || status == http.StatusRequestEntityTooLarge
}

// fetch gives status 0 if there was no whole answer.
func (b *Browser) fetch(ctx context.Context, method, path string, body []byte) (status int, answer []byte) {
	response, err := b.client.Do(b.request(ctx, method, path, body))
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(response.Body); err != nil {
		return 0, nil
	}
	return response.StatusCode, answer
}

func (b *Browser) request(ctx context.Context, method, path string, body []byte) *http.Request {
	r, err := http.NewRequestWithContext(ctx, method, b.url+path, bytes.NewReader(body))
	if err != nil {
		panic(fmt.Sprint("fake: ", err))
	}
	r.Header.Set("Authorization", "Bearer "+b.token)
	return r
}

// rest waits before another attempt, and reports whether to make one.
func rest(ctx context.Context, wake <-chan struct{}) bool {
	select {
	case <-wake:
		return true
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
