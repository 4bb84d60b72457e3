package discord

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

const (
	// noEmbeds also keeps Discord from fetching an address that an agent wrote.
	noEmbeds = 1 << 2
	silent   = 1 << 12

	maxRows, maxPerRow = 5, 5
	maxLabel           = 80
)

// outgoing is a new message, or the whole new state of an old one.
type outgoing struct {
	Content    string      `json:"content"`
	Components []component `json:"components"`
	Flags      int         `json:"flags"`
	// Mentions lists who may be notified: nobody.
	Mentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
	Nonce        string     `json:"nonce,omitempty"`
	EnforceNonce bool       `json:"enforce_nonce,omitempty"`
	Reference    *reference `json:"message_reference,omitempty"`
}

type reference struct {
	Message       chat.MessageID `json:"message_id"`
	FailIfDeleted bool           `json:"fail_if_not_exists"`
}

// component is a row or a button.
type component struct {
	Type    int         `json:"type"`
	Buttons []component `json:"components,omitempty"`
	Style   int         `json:"style,omitempty"`
	Label   string      `json:"label,omitempty"`
	Command string      `json:"custom_id,omitempty"`
}

func compose(text string, buttons []chat.Button, key string) outgoing {
	const row, button, grey = 1, 2, 2
	m := outgoing{Content: text, Components: []component{}, Flags: noEmbeds, Nonce: key, EnforceNonce: key != ""}
	// The text names every command, so the buttons that do not fit can be typed.
	for chunk := range slices.Chunk(buttons[:min(len(buttons), maxRows*maxPerRow)], maxPerRow) {
		line := component{Type: row}
		for _, b := range chunk {
			label := []rune(b.Label)
			line.Buttons = append(line.Buttons, component{Type: button, Style: grey, Label: string(label[:min(len(label), maxLabel)]), Command: b.Command})
		}
		m.Components = append(m.Components, line)
	}
	return m
}

// channelPath finds the channel behind a target, and opens a direct one if need be.
func (a *adapter) channelPath(ctx context.Context, to chat.Target) (string, error) {
	id, err := snowflake(cmp.Or(string(to.Thread), to.Handle, string(to.Chat)))
	if err != nil || to.Group || to.Handle != "" {
		return "/channels/" + id, err
	}
	var opened struct {
		ID string `json:"id"`
	}
	err = a.api.call(ctx, http.MethodPost, "/users/@me/channels", map[string]string{"recipient_id": id}, &opened)
	return "/channels/" + opened.ID, wire.AsRetryable(err)
}

// inChannel makes a call at a path below the target's channel.
func (a *adapter) inChannel(ctx context.Context, to chat.Target, path string, request wire.Request, out any) error {
	channel, err := a.channelPath(ctx, to)
	if err != nil {
		return err
	}
	return a.api.do(ctx, channel+path, request, out)
}

func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	m := compose(part.Text, part.Buttons, part.Key)
	if part.Preview {
		m.Flags |= silent
	} else if to.Group && to.ReplyTo != "" {
		m.Reference = &reference{Message: to.ReplyTo}
	}
	var sent struct {
		ID chat.MessageID `json:"id"`
	}
	err := a.inChannel(ctx, to, "/messages", wire.Request{JSON: m}, &sent)
	if wire.HasCode(err, replyNeedsHistory) { // the answer matters more than its link to the question
		m.Reference = nil
		err = a.inChannel(ctx, to, "/messages", wire.Request{JSON: m}, &sent)
	}
	return sent.ID, err
}

func (a *adapter) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	request := wire.Request{Method: http.MethodPatch, JSON: compose(part.Text, part.Buttons, "")}
	return a.inChannel(ctx, to, "/messages/"+string(id), request, nil)
}

func (a *adapter) Remove(ctx context.Context, to chat.Target, id chat.MessageID) error {
	err := a.inChannel(ctx, to, "/messages/"+string(id), wire.Request{Method: http.MethodDelete}, nil)
	if wire.HasCode(err, unknownMessage) {
		return nil
	}
	return err
}

func (a *adapter) Typing(ctx context.Context, to chat.Target) error {
	return a.inChannel(ctx, to, "/typing", wire.Request{Method: http.MethodPost}, nil)
}

func (a *adapter) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	caption := render.Caption(file.Caption, a.Capabilities().Format).Text
	payload := wire.Encode(compose(caption, nil, file.Key))
	form := &wire.Form{Values: map[string]string{"payload_json": string(payload)}, Field: "files[0]", File: file}
	return a.inChannel(ctx, to, "/messages", wire.Request{Form: form}, nil)
}

func (a *adapter) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	return wire.Download(ctx, a.api.http, attachment.Ref, nil)
}
