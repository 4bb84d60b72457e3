// Package web is the chat in the daemon's console. Its platform is a browser, so
// the adapter is also the http.Handler that the page talks to:
//
//	GET  /limits       the sizes past which a post or a file is refused
//	GET  /events       the transcript as Server-Sent Events, and then its changes
//	POST /messages     a Post; 202 once it is stored
//	POST /files        the bytes of an attachment; answers with its File
//	GET  /files/{ref}  a file of the transcript, as a download
//
// It checks no credential: the daemon proxies to it behind the token.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Owner is the ID of the one sender, and of the one chat.
const Owner = "owner"

const (
	// maxPartBytes holds the longest text that goes as a message, so no block is cut in two.
	maxPartBytes = 1 << 20
	maxFileBytes = 25 << 20
	editEvery    = 100 * time.Millisecond
	typingEvery  = 4 * time.Second
)

type adapter struct {
	http.Handler
	transcript *transcript
	files      *fileStore
	page       *page
}

// New is a chat.Factory. Its adapter is also an http.Handler.
func New(c chat.Config) (chat.Adapter, error) {
	a := &adapter{transcript: newTranscript(c.State, c.Log), files: &fileStore{state: c.State}}
	a.page = &page{transcript: a.transcript, files: a.files, log: c.Log}
	a.Handler = a.page.routes()
	return a, nil
}

func (*adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format:  chat.Format{Markup: chat.WebHTML, Limit: maxPartBytes, Unit: chat.Bytes},
		Buttons: true, Idempotent: true, Proactive: true, Revises: true,
		EditEvery: editEvery, TypingEvery: typingEvery,
		MaxDownload: maxFileBytes, MaxUpload: maxFileBytes,
	}
}

func (*adapter) Connect(context.Context) (chat.Account, error) {
	return chat.Account{ID: "web", Name: "Web chat"}, nil
}

// Receive lets the page's requests in until ctx is done.
func (a *adapter) Receive(ctx context.Context, inbox chat.Inbox) error {
	a.page.setInbox(ctx, inbox)
	defer a.page.setInbox(ctx, nil)
	inbox.Alive()
	<-ctx.Done()
	return ctx.Err()
}

func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	if err := checkTarget(to); err != nil {
		return "", err
	}
	m := reply(newID(part.Key), to, part)
	if part.Preview {
		a.transcript.preview(m)
		return m.ID, nil
	}
	return m.ID, a.transcript.add(ctx, m, nil)
}

// Edit also brings back a preview that an earlier worker showed.
func (a *adapter) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	next := reply(id, to, part)
	if part.Preview {
		a.transcript.preview(next)
		return nil
	}
	return a.transcript.edit(ctx, id, func(m *Message) {
		m.HTML, m.Text, m.Buttons, m.Form, m.Revised = next.HTML, next.Text, next.Buttons, next.Form, true
	})
}

func (a *adapter) SetOverview(read func(context.Context, chat.Envelope) (chat.Overview, error)) {
	a.transcript.overview = read
}

func (a *adapter) ShowActivity(ctx context.Context, activity chat.Activity) error {
	return a.transcript.showActivity(ctx, activity)
}

func (a *adapter) Remove(_ context.Context, _ chat.Target, id chat.MessageID) error {
	a.transcript.dropPreview(id)
	return nil
}

func (a *adapter) Typing(context.Context, chat.Target) error {
	a.transcript.typeUntil(time.Now().Add(typingEvery * 3 / 2))
	return nil
}

func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	content, _, err := a.files.open(ctx, attachment.Ref)
	return io.NopCloser(content), err
}

// Upload keeps a copy, because the agent may change or delete its file.
func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	if err := checkTarget(to); err != nil {
		return err
	}
	source, err := os.Open(file.Path)
	if err != nil {
		return &chat.Error{Fault: chat.Refused, Err: err}
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	ref, err := a.files.put(ctx, source, info.Size())
	if err != nil {
		return err
	}
	m := reply(newID(file.Key), to, chat.Part{Text: file.Caption, Plain: true})
	m.Files = []File{{Ref: ref, Name: file.Name, MIME: file.MIME, Size: info.Size()}}
	return a.transcript.add(ctx, m, nil)
}

func checkTarget(to chat.Target) error {
	if to.Chat != Owner {
		return &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("a web channel has no chat %q; send to %q", to.Chat, Owner)}
	}
	return nil
}

// newID makes the idempotency key the ID, by which the transcript knows a repeat.
func newID(key string) chat.MessageID { return chat.MessageID(cmp.Or(key, rand.Text())) }

func reply(id chat.MessageID, to chat.Target, part chat.Part) Message {
	m := Message{ID: id, At: time.Now(), Buttons: part.Buttons, Form: part.Form, ReplyTo: to.ReplyTo}
	if part.Plain {
		m.Text = part.Text
	} else {
		m.HTML = part.Text
	}
	return m
}
