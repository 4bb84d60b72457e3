package wecom

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

const (
	maxButtons = 6
	maxTitle   = 26

	directChat, groupChat = 1, 2
)

var errOffline = errors.New("not connected to WeCom")

// message has the one member that Kind names, and a chat if it is proactive.
type message struct {
	Chat     chat.ID `json:"chatid,omitempty"`
	ChatType int     `json:"chat_type,omitempty"`
	Kind     string  `json:"msgtype"`
	Markdown words   `json:"markdown,omitzero"`
	Stream   stream  `json:"stream,omitzero"`
	Card     card    `json:"template_card,omitzero"`
	Image    media   `json:"image,omitzero"`
	File     media   `json:"file,omitzero"`
}

// stream is a message whose content is replaced until it is finished.
type stream struct {
	ID      chat.MessageID `json:"id"`
	Content string         `json:"content"`
	Finish  bool           `json:"finish"`
}

type card struct {
	Kind  string `json:"card_type"`
	Task  string `json:"task_id"`
	Title struct {
		Text string `json:"title"`
	} `json:"main_title"`
	Buttons []button `json:"button_list"`
}

type button struct {
	Label string `json:"text"`
	Key   string `json:"key"`
}

// connected lends the socket to one send, which a stop then waits for.
func (a *adapter) connected(send func(*conn) error) error {
	c := a.conn.Load()
	if c == nil {
		return errOffline
	}
	c.busy.RLock()
	defer c.busy.RUnlock()
	return send(c)
}

// Send leaves the buttons off a preview, because nothing could remove them later.
func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	if part.Preview {
		id := chat.MessageID(cmp.Or(part.Key, rand.Text()))
		if err := a.previews.Show(to.Chat); err != nil {
			return "", err
		}
		if err := a.update(ctx, to, stream{ID: id, Content: markdown(part)}); err != nil {
			return "", err
		}
		return id, nil
	}
	return "", a.connected(func(c *conn) error {
		if err := c.deliver(ctx, to, textMessage(part)); err != nil || len(part.Buttons) == 0 {
			return err
		}
		// A card holds too little for the text. That names the commands, and is not worth sending twice.
		if err := c.deliver(ctx, to, cardMessage(part)); err != nil {
			a.log.Warn("a message went without its buttons", "error", err)
		}
		return nil
	})
}

func (a *adapter) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	if err := a.previews.Update(to.Chat); err != nil {
		return err
	}
	return a.update(ctx, to, stream{ID: id, Content: markdown(part)})
}

// Remove empties and finishes the stream, which cannot be deleted.
func (a *adapter) Remove(ctx context.Context, to chat.Target, id chat.MessageID) error {
	if err := a.update(ctx, to, stream{ID: id, Content: "…", Finish: true}); !wire.Is(err, chat.Refused) {
		return err
	}
	return nil
}

func (a *adapter) update(ctx context.Context, to chat.Target, s stream) error {
	return a.connected(func(c *conn) error { return c.reply(ctx, to, message{Kind: "stream", Stream: s}) })
}

// markdown escapes a plain part, since a robot has no plain messages.
func markdown(part chat.Part) string {
	if part.Plain {
		return render.Escape(part.Text)
	}
	return part.Text
}

func textMessage(part chat.Part) message {
	return message{Kind: "markdown", Markdown: words{markdown(part)}}
}

func cardMessage(part chat.Part) message {
	c := card{Kind: "button_interaction", Task: rand.Text()}
	c.Title.Text = wire.Headline(part.Text, maxTitle)
	for _, b := range part.Buttons[:min(len(part.Buttons), maxButtons)] {
		c.Buttons = append(c.Buttons, button{Label: b.Label, Key: b.Command})
	}
	return message{Kind: "template_card", Card: c}
}

func (c *conn) reply(ctx context.Context, to chat.Target, m message) error {
	if to.Handle == "" {
		return &chat.Error{Fault: chat.Refused, Code: codeRequestInvalid, Err: errors.New("no message to reply to")}
	}
	return c.call(ctx, command{"aibot_respond_msg", headers{to.Handle}, m}, nil)
}

// deliver replies or, where that is refused, sends a proactive message.
func (c *conn) deliver(ctx context.Context, to chat.Target, m message) error {
	replyErr := c.reply(ctx, to, m)
	if !wire.Is(replyErr, chat.Refused) {
		return replyErr
	}
	m.Chat, m.ChatType = to.Chat, directChat
	if to.Group {
		m.ChatType = groupChat
	}
	switch err := c.call(ctx, newCommand("aibot_send_msg", m), nil); {
	case !wire.Is(err, chat.Refused):
		return err
	case !wire.HasCode(replyErr, codeRequestExpired, codeRequestInvalid, codeStreamExpired):
		return replyErr
	case to.Handle != "" || wire.HasCode(err, codeUnsupported):
		return &chat.Error{Fault: chat.Held, Err: fmt.Errorf("the message waits until someone in this chat writes to the robot: %w", err)}
	default:
		return err
	}
}
