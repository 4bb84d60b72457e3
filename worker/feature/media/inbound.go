// Package media moves files between chats and the agent.
package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/singleflight"

	"github.com/chanfleet/chanfleet/internal/keyed"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// maxFiles is for one message, in either direction.
	maxFiles = 10
	// A larger image reaches the agent by its path only.
	maxImageSize = 10 << 20
	// maxDownloads is for each chat, so that one chat's files never wait for another's.
	maxDownloads    = 4
	downloadTimeout = 2 * time.Minute
)

// Receiver downloads the attachments of admitted messages, and gives them to turns.
type Receiver struct {
	env        env.Env
	files      *filestore.Store
	outbox     *outbox.Outbox
	downloader chat.Downloader // nil if the platform has no files
	limit      int64
	connected  <-chan struct{}

	slots   keyed.Semaphore[chat.ID]
	flights singleflight.Group
}

// NewReceiver returns a receiver that downloads nothing until connected is closed.
func NewReceiver(s env.Env, files *filestore.Store, adapter chat.Adapter, out *outbox.Outbox, connected <-chan struct{}) *Receiver {
	r := &Receiver{
		env: s, files: files, outbox: out, connected: connected,
		limit: min(adapter.Capabilities().MaxDownload, filestore.MaxFileSize), slots: keyed.Semaphore[chat.ID]{Size: maxDownloads},
	}
	if r.limit > 0 {
		r.downloader, _ = adapter.(chat.Downloader)
	}
	return r
}

// Prefetch starts a message's downloads at once: links can expire while it waits.
func (r *Receiver) Prefetch(message *chat.Envelope) {
	for i := range message.Attachments {
		r.env.Routines.Go(func(ctx context.Context) { _, _ = r.fetch(ctx, message, i) }) // Its turn tries again, and reports.
	}
}

// Prepare adds a turn's files to its prompt, but for voice notes. One that fails costs only itself.
func (r *Receiver) Prepare(ctx context.Context, t *turn.Turn, draft *turn.Draft) error {
	for _, message := range t.Messages() {
		for i, attachment := range message.Attachments {
			if attachment.Voice {
				continue
			}
			file, err := r.File(ctx, message, i)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil {
				name := filestore.SafeName(attachment.Name)
				draft.After = append(draft.After, fmt.Sprintf("[The attached file %s was skipped: %s.]", name, err))
				notice := t.Answer(r.env.T("I skipped %s: %s.", render.Span(name), err.Error()))
				draft.Commit = append(draft.Commit, func(tx *store.Tx) error { return r.outbox.EnqueueTx(tx, notice) })
				continue
			}
			if file.Size <= maxImageSize && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, file.MIME) {
				draft.Images = append(draft.Images, &agentpb.Image{Path: file.Path, Mime: file.MIME})
			}
			draft.After = append(draft.After, "[Attached file: "+file.Path+"]")
		}
	}
	return nil
}

// File waits for a message's ith attachment. Unless ctx has ended, the error is a clause
// that the chat may see.
func (r *Receiver) File(ctx context.Context, message *chat.Envelope, i int) (chat.File, error) {
	type fetched struct {
		file chat.File
		err  error
	}
	// The download is shared, and must not end with one turn's cancellation.
	done := make(chan fetched, 1)
	r.env.Routines.Go(func(ctx context.Context) {
		var result fetched
		path, err := r.fetch(ctx, message, i)
		if result.err = err; err == nil {
			result.file, result.err = filestore.Describe(path)
		}
		done <- result
	})
	select {
	case result := <-done:
		if result.err != nil {
			return chat.File{}, errors.New(explain(r.env, result.err, lang.Text("it could not be downloaded")))
		}
		return result.file, nil
	case <-ctx.Done():
		return chat.File{}, ctx.Err()
	}
}

func (r *Receiver) fetch(ctx context.Context, message *chat.Envelope, i int) (string, error) {
	attachment := message.Attachments[i]
	switch {
	case r.downloader == nil:
		return "", reason(lang.Text("this platform's files cannot be read"))
	case i >= maxFiles:
		return "", errTooMany
	case attachment.Size > r.limit:
		return "", filestore.TooLarge(r.limit)
	}
	path := r.files.Path(attachment.Name,
		r.env.Channel, string(message.Reply.Chat), string(message.ID), strconv.Itoa(i), attachment.Ref)
	_, err, _ := r.flights.Do(path, func() (any, error) {
		if _, saved := filestore.Find(path); saved {
			return nil, nil
		}
		release, err := r.slots.Acquire(ctx, message.Reply.Chat)
		if err != nil {
			return nil, err
		}
		defer release()
		return nil, r.download(ctx, attachment, path)
	})
	saved, _ := filestore.Find(path)
	return cmp.Or(saved, path), err
}

func (r *Receiver) download(ctx context.Context, attachment chat.Attachment, path string) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	select {
	case <-r.connected:
	case <-ctx.Done():
		return ctx.Err()
	}
	return routines.Retry(ctx, func() error {
		content, err := r.downloader.Download(ctx, attachment)
		if err == nil {
			defer content.Close()
			if named, ok := content.(chat.NamedFile); ok && attachment.Name == "" {
				path = filepath.Join(filepath.Dir(path), filestore.SafeName(named.Name))
			}
			err = r.files.Save(path, content, r.limit)
		}
		return err
	}, func(err error) bool {
		_, tooLarge := errors.AsType[filestore.TooLarge](err)
		return !tooLarge && chat.Classify(err).Fault != chat.Refused
	}, backoff.WithMaxTries(3))
}
