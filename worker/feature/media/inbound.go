// Package media moves files between chats and the agent.
package media

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/singleflight"

	"github.com/chanfleet/chanfleet/internal/keyed"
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

// reason is a cause that a chat may see.
type reason string

func (r reason) Error() string { return string(r) }

var errTooMany = reason(fmt.Sprintf("a message can carry %d files", maxFiles))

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

// Prepare adds a turn's files to its prompt. One that fails costs only itself.
func (r *Receiver) Prepare(ctx context.Context, t *turn.Turn, draft *turn.Draft) error {
	for _, message := range t.Messages() {
		for i, attachment := range message.Attachments {
			err := r.attach(ctx, message, i, draft)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil {
				name, why := filestore.SafeName(attachment.Name), explain(r.env, err, "it could not be downloaded")
				draft.After = append(draft.After, fmt.Sprintf("[The attached file %s was skipped: %s.]", name, why))
				notice := t.Answer(fmt.Sprintf("I skipped %s: %s.", render.Span(name), why))
				draft.Commit = append(draft.Commit, func(tx *store.Tx) error { return r.outbox.EnqueueTx(tx, notice) })
			}
		}
	}
	return nil
}

func (r *Receiver) attach(ctx context.Context, message *chat.Envelope, i int, draft *turn.Draft) error {
	type fetched struct {
		path string
		err  error
	}
	// The download is shared, and must not end with one turn's cancellation.
	done := make(chan fetched, 1)
	r.env.Routines.Go(func(ctx context.Context) {
		path, err := r.fetch(ctx, message, i)
		done <- fetched{path, err}
	})
	var file fetched
	select {
	case file = <-done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if file.err != nil {
		return file.err
	}
	found, err := filestore.Describe(file.path)
	if err != nil {
		return err
	}
	if found.Size <= maxImageSize && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, found.MIME) {
		draft.Images = append(draft.Images, &agentpb.Image{Path: file.path, Mime: found.MIME})
	}
	draft.After = append(draft.After, "[Attached file: "+file.path+"]")
	return nil
}

func (r *Receiver) fetch(ctx context.Context, message *chat.Envelope, i int) (string, error) {
	attachment := message.Attachments[i]
	switch {
	case r.downloader == nil:
		return "", reason("this platform's files cannot be read")
	case i >= maxFiles:
		return "", errTooMany
	case attachment.Size > r.limit:
		return "", filestore.TooLarge(r.limit)
	}
	path := r.files.Path(attachment.Name,
		r.env.Channel, string(message.Reply.Chat), string(message.ID), strconv.Itoa(i), attachment.Ref)
	_, err, _ := r.flights.Do(path, func() (any, error) {
		if _, err := os.Stat(path); err == nil {
			return nil, nil
		}
		release, err := r.slots.Acquire(ctx, message.Reply.Chat)
		if err != nil {
			return nil, err
		}
		defer release()
		return nil, r.download(ctx, attachment, path)
	})
	return path, err
}

func (r *Receiver) download(ctx context.Context, attachment chat.Attachment, path string) error {

	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	select {
	case <-r.connected:
	case <-ctx.Done():
		return ctx.Err()
	}
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		content, err := r.downloader.Download(ctx, attachment)
		if err == nil {
			defer content.Close()
			err = r.files.Save(path, content, r.limit)
		}
		if _, final := errors.AsType[filestore.TooLarge](err); final || err != nil && chat.Classify(err).Fault == chat.Refused {
			err = backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithMaxTries(3))
	return err
}

// explain returns what a chat may know of a failure. Any other cause could hold
// a path or a URL, so it goes to the log.
func explain(s env.Env, err error, otherwise string) string {
	if why, ok := errors.AsType[reason](err); ok {
		return why.Error()
	}
	if limit, ok := errors.AsType[filestore.TooLarge](err); ok {
		return limit.Error()
	}
	s.Log.Warn("a file was skipped", "error", err)
	return otherwise
}
