package wecom

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	chunkSize = 512 << 10
	// maxPadding is two AES blocks, unlike plain PKCS #7.
	maxPadding = 32
)

type media struct {
	ID string `json:"media_id"`
}

// Download works for five minutes after the message.
func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	encoded, address, _ := strings.Cut(attachment.Ref, " ")
	key, _ := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(encoded))
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, &chat.Error{Fault: chat.Refused, Err: errors.New("the file came with an unusable key")}
	}
	file, err := wire.DownloadNamed(ctx, a.http, address, nil)
	if err != nil {
		return nil, err
	}
	if name, err := url.PathUnescape(file.Name); err == nil { // WeCom also escapes a plain "filename".
		file.Name = name
	}
	file.ReadCloser = wire.Decrypt(file.ReadCloser, cipher.NewCBCDecrypter(block, key[:aes.BlockSize]), maxPadding)
	return file, nil
}

func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	m := message{Kind: "file"}
	uploaded := &m.File
	if file.Size <= maxImage && (file.MIME == "image/png" || file.MIME == "image/jpeg" || file.MIME == "image/gif") {
		m.Kind, uploaded = "image", &m.Image
	}
	return a.connected(func(c *conn) error {
		if err := c.upload(ctx, m.Kind, file, uploaded); err != nil {
			return wire.AsRetryable(err)
		}
		if err := c.deliver(ctx, to, m); err != nil || file.Caption == "" {
			return err
		}
		if err := c.deliver(ctx, to, textMessage(chat.Part{Text: file.Caption, Plain: true})); err != nil {
			a.log.Warn("a file went without its label", "error", err)
		}
		return nil
	})
}

func (c *conn) upload(ctx context.Context, kind string, file chat.File, uploaded *media) error {
	source, err := os.Open(file.Path)
	if err != nil {
		return &chat.Error{Fault: chat.Refused, Err: err}
	}
	defer source.Close()
	start := struct {
		Kind   string `json:"type"`
		Name   string `json:"filename"`
		Size   int64  `json:"total_size"`
		Chunks int64  `json:"total_chunks"`
	}{kind, file.Name, file.Size, (file.Size + chunkSize - 1) / chunkSize}
	type session struct {
		ID string `json:"upload_id"`
	}
	var chunk struct {
		session
		Index int64  `json:"chunk_index"`
		Data  []byte `json:"base64_data"`
	}
	if err := c.call(ctx, newCommand("aibot_upload_media_init", start), &chunk.session); err != nil {
		return err
	}
	buffer := make([]byte, min(file.Size, chunkSize))
	for chunk.Index = range start.Chunks {
		chunk.Data = buffer[:min(chunkSize, file.Size-chunk.Index*chunkSize)]
		if _, err := io.ReadFull(source, chunk.Data); err != nil {
			return &chat.Error{Fault: chat.Refused, Err: err}
		}
		if err := c.call(ctx, newCommand("aibot_upload_media_chunk", chunk), nil); err != nil {
			return err
		}
	}
	return c.call(ctx, newCommand("aibot_upload_media_finish", chunk.session), uploaded)
}
