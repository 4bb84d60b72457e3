package feishu

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	var body io.ReadCloser
	first := true
	err := a.api.token.Do(ctx, func(token string) (err error) {
		body, err = wire.Download(ctx, a.api.http, a.api.base+"/open-apis"+attachment.Ref, http.Header{"Authorization": {"Bearer " + token}})
		if first && wire.Is(err, chat.Refused) { // a stale token gets the same status as a missing file
			err = &chat.Error{Fault: chat.Unauthorized, Err: err}
		}
		first = false
		return err
	})
	return body, err
}

// fileKey is an upload's result, and also the content of the message that shows it.
type fileKey struct {
	Image string `json:"image_key,omitempty"`
	File  string `json:"file_key,omitempty"`
}

func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	if file.Size == 0 {
		return &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("%q is empty, and Feishu takes no empty file", file.Name)}
	}
	m, err := a.deposit(ctx, file)
	if err != nil {
		return fmt.Errorf("upload the file: %w", wire.AsRetryable(err))
	}
	if file.Caption != "" { // a file has none, so it goes ahead, under a key of its own
		if _, err := a.Send(ctx, to, chat.Part{Text: file.Caption, Plain: true, Key: file.Key + "-caption"}); err != nil {
			return err
		}
	}
	m.Key = file.Key
	_, err = a.deliver(ctx, to, m)
	return err
}

// deposit uploads a file, and returns the message that would show it.
func (a *adapter) deposit(ctx context.Context, file chat.File) (outgoing, error) {
	as := func(kind string, values map[string]string) (outgoing, error) {
		var key result[fileKey]
		err := a.api.do(ctx, wire.Request{URL: "/im/v1/" + kind + "s", Form: &wire.Form{Values: values, Field: kind, File: file}}, &key)
		return outgoing{Type: kind, Content: string(wire.Encode(key.Data))}, err
	}
	if file.Size <= maxImage && slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp", "image/bmp"}, file.MIME) {
		// What is refused as an image, such as a very tall one, may still pass as a file.
		if m, err := as("image", map[string]string{"image_type": "message"}); !wire.Is(err, chat.Refused) {
			return m, err
		}
	}
	return as("file", map[string]string{"file_type": "stream", "file_name": file.Name})
}
