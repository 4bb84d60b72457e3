package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// maxPostBytes holds the longest text, even with every character escaped.
const maxPostBytes = 8 * maxTextBytes

// page answers the browser.
type page struct {
	transcript *transcript
	files      *fileStore
	log        *slog.Logger

	// Each request holds mu for reading, so the end of a Receive can wait for them.
	mu sync.RWMutex
	// inbox is nil unless the adapter receives, and receiving ends when it stops.
	inbox     chat.Inbox
	receiving context.Context
}

// setInbox waits for the requests that have the earlier one.
func (p *page) setInbox(receiving context.Context, inbox chat.Inbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.receiving, p.inbox = receiving, inbox
}

// refusal is a failure that repeating the request would not mend.
type refusal struct {
	status int
	why    string
}

func (r refusal) Error() string { return r.why }

// route returns an error only if it has written nothing.
type route func(w http.ResponseWriter, r *http.Request, inbox chat.Inbox) error

func (p *page) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /limits", p.admit(func(w http.ResponseWriter, _ *http.Request, _ chat.Inbox) error {
		respond(w, http.StatusOK, limits{TextBytes: maxTextBytes, FileBytes: maxFileBytes, Files: maxFiles, Messages: maxMessages})
		return nil
	}))
	mux.Handle("GET /events", p.admit(p.events))
	mux.Handle("POST /messages", p.admit(p.post))
	mux.Handle("POST /files", p.admit(p.upload))
	mux.Handle("GET /files/{ref}", p.admit(p.download))
	return mux
}

// admit runs a route while the adapter receives, and interrupts it when that ends.
func (p *page) admit(serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		p.mu.RLock()
		defer p.mu.RUnlock()
		if p.inbox == nil {
			refuse(w, refusal{http.StatusServiceUnavailable, "the channel is starting or stopping; try again"})
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer interruptOn(p.receiving, w, cancel)()
		if err := serve(w, r.WithContext(ctx), p.inbox); err != nil {
			answer := classify(err)
			if ctx.Err() == nil {
				p.log.Warn("refused a request of the chat page", "route", r.Pattern, "status", answer.status, "error", err)
			}
			refuse(w, answer)
		}
	}
}

// interruptOn keeps a stalled browser from holding up a worker's stop. The handler
// must call release before it returns, because w is not valid afterwards.
func interruptOn(ctx context.Context, w http.ResponseWriter, cancel func()) (release func()) {
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(done)
		cancel()
		conn := http.NewResponseController(w)
		_ = conn.SetReadDeadline(time.Now()) // Not every writer has a connection.
		_ = conn.SetWriteDeadline(time.Now())
	})
	return func() {
		if !stop() {
			<-done
		}
	}
}

func classify(err error) refusal {
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	return refusal{http.StatusServiceUnavailable, "the channel's store failed; try again, and see the daemon's log"}
}

func refuse(w http.ResponseWriter, r refusal) {
	respond(w, r.status, struct {
		Error string `json:"error"`
	}{r.why})
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

func (p *page) post(w http.ResponseWriter, r *http.Request, inbox chat.Inbox) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxPostBytes+1))
	if err != nil {
		return err
	}
	if len(body) > maxPostBytes {
		return refusal{http.StatusRequestEntityTooLarge, "the message is too long; attach it as a file"}
	}
	var post Post
	if json.Unmarshal(body, &post) != nil {
		return refusal{http.StatusBadRequest, `the body is not a message; send JSON such as {"id":"m1","text":"hello"}`}
	}
	if why := post.fault(); why != "" {
		return refusal{http.StatusBadRequest, why}
	}
	for i, file := range post.Files {
		if _, post.Files[i].Size, err = p.files.open(r.Context(), file.Ref); err != nil {
			return err
		}
	}
	m := Message{ID: post.ID, At: time.Now(), Own: true, Text: post.Text, Files: post.Files, Under: post.Under}
	if err := p.transcript.add(r.Context(), m, inbox); err != nil {
		return err
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (p *page) upload(w http.ResponseWriter, r *http.Request, _ chat.Inbox) error {
	if r.ContentLength < 0 {
		return refusal{http.StatusLengthRequired, "the file's size is unknown; send a Content-Length"}
	}
	ref, err := p.files.put(r.Context(), r.Body, r.ContentLength)
	if err != nil {
		return err
	}
	respond(w, http.StatusCreated, File{Ref: ref, Size: r.ContentLength})
	return nil
}

// download shares the console's origin, so nothing that it serves may act as a
// page or a script. Only plain pictures keep their type.
func (p *page) download(w http.ResponseWriter, r *http.Request, _ chat.Inbox) error {
	if err := p.transcript.load(r.Context()); err != nil {
		return err
	}
	file, ok := p.transcript.file(r.PathValue("ref"))
	if !ok {
		return errGone
	}
	content, size, err := p.files.open(r.Context(), file.Ref)
	if err != nil {
		return err
	}
	kind := "application/octet-stream"
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, file.MIME) {
		kind = file.MIME
	}
	header := w.Header()
	header.Set("Content-Type", kind)
	header.Set("Content-Length", strconv.FormatInt(size, 10))
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(file.Name, "file")}))
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	header.Set("X-Content-Type-Options", "nosniff")
	_, _ = io.Copy(w, content) // A short body tells the browser of a failure.
	return nil
}
