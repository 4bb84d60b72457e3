package dingtalk

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Download trades the attachment's code, which lasts, for a link, which does not.
func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	var answer struct {
		URL string `json:"downloadUrl"`
	}
	body := map[string]string{"robotCode": a.api.clientID, "downloadCode": attachment.Ref}
	if err := a.api.call(ctx, http.MethodPost, "/v1.0/robot/messageFiles/download", body, &answer); err != nil {
		return nil, wire.AsRetryable(err)
	}
	return wire.Download(ctx, a.api.http, answer.URL, nil)
}

// Upload sends the file as a proactive message, since a webhook takes none.
func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	kind := "file"
	switch file.MIME {
	case "image/png", "image/jpeg", "image/gif", "image/bmp":
		kind = "image"
	}
	media, err := a.api.upload(ctx, kind, file)
	if err != nil {
		return err
	}
	template, param := "sampleImageMsg", map[string]string{"photoURL": media}
	if kind == "file" {
		extension := cmp.Or(strings.TrimPrefix(path.Ext(file.Name), "."), "txt")
		template, param = "sampleFile", map[string]string{"mediaId": media, "fileName": file.Name, "fileType": extension}
	}
	if _, err := a.api.push(ctx, to, template, param); err != nil || file.Caption == "" {
		return err
	}
	// A file has no caption here, and is not worth sending twice for one.
	if _, err := a.Send(ctx, to, chat.Part{Text: file.Caption, Plain: true}); err != nil {
		a.log.Warn("a file's label was not sent", "error", err)
	}
	return nil
}

func (a *api) upload(ctx context.Context, kind string, file chat.File) (string, error) {
	var answer struct {
		Media string `json:"media_id"`
	}
	err := a.token.Do(ctx, func(token string) error {
		return a.do(ctx, wire.Request{
			URL:  a.legacy + "/media/upload?" + url.Values{"access_token": {token}, "type": {kind}}.Encode(),
			Form: &wire.Form{Values: map[string]string{"type": kind}, Field: "media", File: file},
		}, &answer)
	})
	if err == nil && answer.Media == "" {
		err = errors.New("the upload's answer has no media ID")
	}
	return answer.Media, wire.AsRetryable(err)
}
