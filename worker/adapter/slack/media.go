package slack

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

// Download asks for the link first. That names a missing scope, where the link
// itself would answer with a login page.
func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	var info struct {
		File struct {
			URL string `json:"url_private"`
		} `json:"file"`
	}
	if err := a.api.call(ctx, "files.info", url.Values{"file": {attachment.Ref}}, &info); err != nil {
		return nil, wire.AsRetryable(err)
	}
	if !ownHost(a.api.base, info.File.URL) {
		return nil, &chat.Error{Fault: chat.Refused, Err: errors.New("the file is not stored at Slack")}
	}
	return wire.Download(ctx, a.api.http, info.File.URL, http.Header{"Authorization": {"Bearer " + a.api.botToken}})
}

// ownHost reports whether a link may be given the bot's token: it leads to the
// API's host or one below it, such as files.slack.com.
func ownHost(api *url.URL, link string) bool {
	to, err := url.Parse(link)
	return err == nil && to.Scheme == api.Scheme && (to.Host == api.Host || strings.HasSuffix(to.Host, "."+api.Host))
}

type sharedFile struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Upload has three steps, of which only the last shows anything.
func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	conversation, err := a.conversation(ctx, to)
	if err != nil {
		return err
	}
	var slot struct {
		URL string `json:"upload_url"`
		ID  string `json:"file_id"`
	}
	arguments := url.Values{"filename": {file.Name}, "length": {strconv.FormatInt(file.Size, 10)}}
	if err := a.api.call(ctx, "files.getUploadURLExternal", arguments, &slot); err != nil {
		return wire.AsRetryable(err)
	}
	if _, err := wire.Do(ctx, a.api.http, wire.Request{URL: slot.URL, Form: &wire.Form{Field: "file", File: file}}, nil); err != nil {
		return wire.AsRetryable(err)
	}
	arguments = url.Values{"channel_id": {conversation}, "files": {string(wire.Encode([]sharedFile{{slot.ID, file.Name}}))}}
	if to.Thread != "" {
		arguments.Set("thread_ts", string(to.Thread))
	}
	if caption := render.Caption(file.Caption, a.Capabilities().Format).Text; caption != "" {
		arguments.Set("initial_comment", caption)
	}
	return a.api.call(ctx, "files.completeUploadExternal", arguments, nil)
}
