package qq

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

// A reply handle is one of these, and an ID.
const (
	messageHandle = "message:"
	pressHandle   = "press:"
)

// The kinds of message.
const (
	textMessage     = 0
	markdownMessage = 2
	mediaMessage    = 7
)

const uploadTimeout = 5 * time.Minute

type outgoing struct {
	Type     int       `json:"msg_type"`
	Content  string    `json:"content,omitempty"`
	Markdown *markdown `json:"markdown,omitempty"`
	Keyboard *keyboard `json:"keyboard,omitempty"`
	Media    *media    `json:"media,omitempty"`
	// With Message or Press this is a reply. QQ takes each Seq of a Message once, and none with a Press.
	Message string `json:"msg_id,omitempty"`
	Press   string `json:"event_id,omitempty"`
	Seq     uint32 `json:"msg_seq,omitempty"`
}

type markdown struct {
	Content string `json:"content"`
}

type media struct {
	Info string `json:"file_info"`
}

func chatPath(to chat.Target) string {
	if to.Group {
		return "/v2/groups/" + url.PathEscape(string(to.Chat))
	}
	return "/v2/users/" + url.PathEscape(string(to.Chat))
}

// post replies while the handle lasts, and otherwise sends unasked.
func (a *adapter) post(ctx context.Context, to chat.Target, key string, m outgoing) (chat.MessageID, error) {
	var sent struct {
		ID chat.MessageID `json:"id"`
	}
	err := errSpent
	if to.Handle != "" {
		reply := m
		id, pressed := strings.CutPrefix(to.Handle, pressHandle)
		if pressed {
			reply.Press = id
		} else {
			reply.Message = strings.TrimPrefix(to.Handle, messageHandle)
			// The key stands in for a counter, which a restart would lose.
			reply.Seq = 1 + crc32.ChecksumIEEE([]byte(cmp.Or(key, rand.Text())))%99_999_999
		}
		err = a.api.call(ctx, chatPath(to)+"/messages", wire.Request{JSON: reply}, &sent)
		if pressed && wire.HasCode(err, codeRepeated) { // With no Seq, another part looks like a repeat.
			err = errSpent
		}
	}
	if errors.Is(err, errSpent) {
		err = a.api.call(ctx, chatPath(to)+"/messages", wire.Request{JSON: m}, &sent)
	}
	if errors.Is(err, errTaken) {
		err = nil
	}
	return sent.ID, err
}

// dotted matches what QQ may take for a host name or an address.
var dotted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\.\b`) })

func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	if part.Plain {
		id, err := a.post(ctx, to, part.Key, outgoing{Type: textMessage, Content: part.Text})
		if errors.Is(err, errLink) { // one link must not cost the whole answer
			return a.post(ctx, to, part.Key, outgoing{Type: textMessage, Content: dotted().ReplaceAllString(part.Text, "．")})
		}
		return id, err
	}
	m := outgoing{Type: markdownMessage, Markdown: &markdown{part.Text}, Keyboard: newKeyboard(part.Buttons, a.language)}
	id, err := a.post(ctx, to, part.Key, m)
	if m.Keyboard != nil && wire.Is(err, chat.Refused) {
		// Not every bot may show buttons. Plain text has none, and names their commands.
		err = &chat.Error{Fault: chat.BadMarkup, Err: err}
	}
	return id, err
}

func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	const image, video, other = 1, 2, 4
	upload := struct {
		Type    int    `json:"file_type"`
		Name    string `json:"file_name,omitempty"`
		Data    []byte `json:"file_data"`
		SendNow bool   `json:"srv_send_msg"`
	}{}
	switch file.MIME {
	case "image/png", "image/jpeg":
		upload.Type = image
	case "video/mp4":
		upload.Type = video
	default:
		upload.Type, upload.Name = other, file.Name
	}
	var err error
	if upload.Data, err = os.ReadFile(file.Path); err != nil {
		return &chat.Error{Fault: chat.Refused, Err: err}
	}
	m := outgoing{Type: mediaMessage, Media: &media{}}
	if err := a.api.call(ctx, chatPath(to)+"/files", wire.Request{JSON: upload, Timeout: uploadTimeout}, m.Media); err != nil {
		return wire.AsRetryable(err)
	}
	m.Content = render.Caption(file.Caption, a.Capabilities().Format).Plain
	_, err = a.post(ctx, to, file.Key, m)
	return err
}

func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	return wire.Download(ctx, a.api.http, attachment.Ref, nil)
}
