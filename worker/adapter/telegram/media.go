package telegram

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// attachments refers to a file by its ID, which lasts; a download link does not.
func attachments(m *message) []chat.Attachment {
	one := func(id, name, mime string, size int64) []chat.Attachment {
		return []chat.Attachment{{Ref: id, Name: name, MIME: mime, Size: size}}
	}
	switch {
	case len(m.Photo) > 0:
		largest := m.Photo[len(m.Photo)-1]
		return one(largest.FileId, "photo.jpg", "image/jpeg", largest.FileSize)
	case m.Document != nil: // animations too
		return one(m.Document.FileId, m.Document.FileName, m.Document.MimeType, m.Document.FileSize)
	case m.Voice != nil:
		return []chat.Attachment{{Ref: m.Voice.FileId, Name: "voice.ogg", MIME: cmp.Or(m.Voice.MimeType, "audio/ogg"), Size: m.Voice.FileSize, Voice: true}}
	case m.Audio != nil:
		return one(m.Audio.FileId, cmp.Or(m.Audio.FileName, "audio"), m.Audio.MimeType, m.Audio.FileSize)
	case m.Video != nil:
		return one(m.Video.FileId, cmp.Or(m.Video.FileName, "video.mp4"), cmp.Or(m.Video.MimeType, "video/mp4"), m.Video.FileSize)
	case m.VideoNote != nil:
		return one(m.VideoNote.FileId, "video.mp4", "video/mp4", m.VideoNote.FileSize)
	}
	return nil
}

func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	file, err := a.bot.GetFileWithContext(ctx, attachment.Ref, nil)
	if err != nil {
		return nil, wire.AsRetryable(err)
	}
	if file == nil || file.FilePath == "" {
		return nil, &chat.Error{Fault: chat.Refused, Err: errors.New("getFile: the file is not available")}
	}
	if filepath.IsAbs(file.FilePath) {
		return a.openLocal(file.FilePath)
	}
	return wire.Download(ctx, a.api.http, file.URL(a.bot, nil), nil)
}

// openLocal opens a file of a Bot API server that runs with --local, and so serves none.
// It keeps them in a folder named after the token, so no error shows the path.
func (a *adapter) openLocal(path string) (io.ReadCloser, error) {
	dir, name, found := strings.Cut(path, "/"+a.bot.Token+"/")
	if found && a.api.base != gotgbot.DefaultAPIURL {
		if file, err := os.OpenInRoot(filepath.Join(dir, a.bot.Token), name); err == nil {
			return file, nil
		}
	}
	return nil, &chat.Error{Fault: chat.Refused, Err: errors.New(
		"the Bot API server runs with --local, and its file cannot be read here: make its folder readable under the same path")}
}

func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	d, err := locate(to)
	if err != nil {
		return err
	}
	send := func(method, field string) error {
		params := map[string]any{"chat_id": d.chat, field: file}
		if d.thread != 0 {
			params["message_thread_id"] = d.thread
		}
		if file.Caption != "" {
			params["caption"] = file.Caption
		}
		_, err := a.bot.RequestWithContext(ctx, method, params, nil)
		return err
	}
	// What is refused as media, such as a very tall image, may still pass as a document.
	if method, field := mediaKind(file); method != "" {
		if err := send(method, field); !wire.Is(err, chat.Refused) {
			return err
		}
	}
	return send("sendDocument", "document")
}

// mediaKind says how to send a file so that it shows or plays in the chat, if it can.
func mediaKind(file chat.File) (method, field string) {
	switch file.MIME {
	case "image/jpeg", "image/png", "image/webp":
		if file.Size <= maxPhoto {
			return "sendPhoto", "photo"
		}
	case "video/mp4":
		return "sendVideo", "video"
	case "audio/ogg":
		return "sendVoice", "voice"
	case "audio/mpeg", "audio/mp4":
		return "sendAudio", "audio"
	}
	return "", ""
}
