package weixin

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// media says where a file is and how it is encrypted. It is also an Attachment's Ref.
type media struct {
	Param  string `json:"encrypt_query_param,omitempty"`
	URL    string `json:"full_url,omitempty"`
	Key    string `json:"aes_key,omitempty"`
	Scheme int    `json:"encrypt_type,omitempty"`
}

const voiceType = "audio/silk"

// The kinds of upload.
const (
	imageUpload = 1
	videoUpload = 2
	fileUpload  = 3
)

func (i *item) attachments() []chat.Attachment {
	switch {
	case i.Image != nil:
		return i.Image.attachments("image.jpg", "image/jpeg")
	case i.File != nil:
		return i.File.attachments(i.File.Name, "")
	case i.Video != nil:
		return i.Video.attachments("video.mp4", "video/mp4")
	case i.Voice != nil && i.Voice.Text == "":
		return i.Voice.attachments("voice.silk", voiceType)
	}
	return nil
}

func (c *content) attachments(name, mime string) []chat.Attachment {
	where := c.Media
	if c.HexKey != "" {
		where.Key = base64.StdEncoding.EncodeToString([]byte(c.HexKey))
	}
	if where.URL == "" && where.Param == "" {
		return nil
	}
	size, _ := strconv.ParseInt(string(c.Length), 10, 64) // 0 means unknown
	return []chat.Attachment{{Ref: string(wire.Encode(where)), Name: name, MIME: mime, Size: size, Voice: mime == voiceType}}
}

func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	var where media
	var block cipher.Block
	err := json.Unmarshal([]byte(attachment.Ref), &where)
	if err == nil && where.Key != "" { // some images are not encrypted
		block, err = parseKey(where.Key)
	}
	if err != nil {
		return nil, &chat.Error{Fault: chat.Refused, Err: err}
	}
	body, err := wire.Download(ctx, a.api.http, cmp.Or(where.URL, a.cdn+"/download?encrypted_query_param="+url.QueryEscape(where.Param)), nil)
	if err != nil || block == nil {
		return body, err
	}
	return wire.Decrypt(body, ecbDecrypter{block}, aes.BlockSize), nil
}

func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	data, err := readUpload(file)
	if err != nil {
		return &chat.Error{Fault: chat.Refused, Err: err}
	}
	var body content
	it, kind := item{Type: fileItem, File: &body}, fileUpload
	encrypted := (len(data)/aes.BlockSize + 1) * aes.BlockSize
	switch file.MIME {
	case "image/jpeg", "image/png", "image/gif", "image/webp":
		it, kind, body.ImageSize = item{Type: imageItem, Image: &body}, imageUpload, encrypted
	case "video/mp4":
		it, kind, body.VideoSize = item{Type: videoItem, Video: &body}, videoUpload, encrypted
	default:
		body.Name, body.Length = file.Name, digits(strconv.Itoa(len(data)))
	}
	if body.Media, err = a.deposit(ctx, to.Chat, kind, data); err != nil {
		return wire.AsRetryable(err)
	}
	if _, err := a.send(ctx, to, file.Key, it); err != nil || file.Caption == "" {
		return err
	}
	// A caption is a message of its own. Its failure must not have the file sent again.
	if _, err := a.Send(ctx, to, chat.Part{Text: file.Caption}); err != nil {
		a.log.Warn("a file was sent without its caption", "error", err)
	}
	return nil
}

func readUpload(file chat.File) ([]byte, error) {
	info, err := os.Stat(file.Path)
	if err != nil {
		return nil, err
	}
	if info.Size() > maxUpload {
		return nil, fmt.Errorf("%q is over WeChat's %d MiB", file.Name, maxUpload>>20)
	}
	return os.ReadFile(file.Path)
}

// deposit encrypts data, in place, and puts it on WeChat's file servers.
func (a *adapter) deposit(ctx context.Context, person chat.ID, kind int, data []byte) (media, error) {
	hexKey, name, sum, size := randomHex(), randomHex(), md5.Sum(data), len(data)
	where := media{Key: base64.StdEncoding.EncodeToString([]byte(hexKey)), Scheme: 1}
	block, err := parseKey(where.Key)
	if err != nil {
		return where, err
	}
	data = encrypt(block, data)
	var slot struct {
		URL   string `json:"upload_full_url"`
		Param string `json:"upload_param"`
	}
	if err := a.api.call(ctx, "getuploadurl", &struct {
		signed
		Name        string  `json:"filekey"`
		Kind        int     `json:"media_type"`
		To          chat.ID `json:"to_user_id"`
		Size        int     `json:"rawsize"`
		Sum         string  `json:"rawfilemd5"`
		Encrypted   int     `json:"filesize"`
		Key         string  `json:"aeskey"`
		NoThumbnail bool    `json:"no_need_thumb"`
	}{signed{}, name, kind, person, size, hex.EncodeToString(sum[:]), len(data), hexKey, true}, &slot, 0); err != nil {
		return where, err
	}
	if slot.URL == "" && slot.Param == "" {
		return where, &chat.Error{Fault: chat.Refused, Err: errors.New("getuploadurl: WeChat named no place for the file")}
	}
	answer, err := wire.Do(ctx, a.api.http, wire.Request{
		URL:    cmp.Or(slot.URL, a.cdn+"/upload?"+url.Values{"encrypted_query_param": {slot.Param}, "filekey": {name}}.Encode()),
		Header: http.Header{"Content-Type": {"application/octet-stream"}},
		Body:   data,
	}, nil)
	if err != nil {
		return where, fmt.Errorf("upload the file: %w", err)
	}
	if where.Param = answer.Header.Get("X-Encrypted-Param"); where.Param == "" {
		return where, errors.New("upload the file: WeChat gave no receipt")
	}
	return where, nil
}

func randomHex() string {
	var random [keySize]byte
	_, _ = rand.Read(random[:]) // it never fails
	return hex.EncodeToString(random[:])
}
