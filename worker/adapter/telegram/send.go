package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// generalTopic is a forum's first topic, which a send must not name.
	generalTopic  = 1
	buttonsPerRow = 3
)

// destination is a Target in Telegram's numbers.
type destination struct{ chat, thread int64 }

func locate(to chat.Target) (d destination, err error) {
	if d.chat, err = number("chat", to.Chat); err != nil || to.Thread == "" {
		return d, err
	}
	if d.thread, err = number("topic", to.Thread); d.thread == generalTopic {
		d.thread = 0
	}
	return d, err
}

func number[ID ~string](what string, id ID) (int64, error) {
	n, err := strconv.ParseInt(string(id), 10, 64)
	if err != nil {
		return 0, &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("a Telegram %s ID is a number, not %q", what, id)}
	}
	return n, nil
}

func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	d, err := locate(to)
	if err != nil {
		return "", err
	}
	if part.Preview && to.Group {
		if err := a.previews.Show(to.Chat); err != nil {
			return "", err
		}
	}
	post := newPosting(d.chat, part)
	post.MessageThreadID, post.DisableNotification = d.thread, part.Preview
	// Only a group needs to see whose message is answered; a reply would notify them of a preview.
	if to.Group && to.ReplyTo != "" && !part.Preview {
		if id, err := number("message", to.ReplyTo); err == nil {
			post.ReplyParameters = &gotgbot.ReplyParameters{MessageId: id, AllowSendingWithoutReply: true}
		}
	}
	result, err := a.api.call(ctx, a.bot.Token, "sendMessage", wire.Request{JSON: post})
	if err != nil {
		return "", err
	}
	var sent struct {
		ID int64 `json:"message_id"`
	}
	if err := json.Unmarshal(result, &sent); err != nil || sent.ID == 0 {
		return "", &chat.Error{Fault: chat.Unconfirmed, Err: errors.Join(errors.New("sendMessage: unreadable result"), err)}
	}
	return decimal[chat.MessageID](sent.ID), nil
}

func (a *adapter) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	chatID, messageID, err := locateMessage(to, id)
	if err != nil {
		return err
	}
	if part.Preview && to.Group {
		if err := a.previews.Update(to.Chat); err != nil {
			return err
		}
	}
	post := newPosting(chatID, part)
	post.MessageID = messageID
	_, err = a.api.call(ctx, a.bot.Token, "editMessageText", wire.Request{JSON: post})
	if says(err, "message is not modified") {
		return nil
	}
	return err
}

func (a *adapter) Remove(ctx context.Context, to chat.Target, id chat.MessageID) error {
	chatID, messageID, err := locateMessage(to, id)
	if err != nil {
		return err
	}
	_, err = a.bot.DeleteMessageWithContext(ctx, chatID, messageID, nil)
	if says(err, "can't be deleted") { // it is older than two days
		err = a.Edit(ctx, to, id, chat.Part{Text: "…", Plain: true})
	}
	if says(err, "message to delete not found", "message to edit not found") {
		return nil
	}
	return err
}

func (a *adapter) Typing(ctx context.Context, to chat.Target) error {
	d, err := locate(to)
	if err != nil {
		return err
	}
	if to.Handle == generalHandle { // Unlike a message, the signal shows there only if it names the topic.
		d.thread = generalTopic
	}
	_, err = a.bot.SendChatActionWithContext(ctx, d.chat, gotgbot.ChatActionTyping, &gotgbot.SendChatActionOpts{MessageThreadId: d.thread})
	return err
}

func locateMessage(to chat.Target, id chat.MessageID) (chatID, messageID int64, err error) {
	if chatID, err = number("chat", to.Chat); err == nil {
		messageID, err = number("message", id)
	}
	return chatID, messageID, err
}

// newPosting turns link previews off, which also keeps Telegram from fetching an
// address that an agent wrote. In an edit, no keyboard removes the old one.
func newPosting(chatID int64, part chat.Part) *posting {
	post := &posting{ChatID: chatID, Text: part.Text, LinkPreviewOptions: gotgbot.LinkPreviewOptions{IsDisabled: true}}
	if !part.Plain {
		post.ParseMode = gotgbot.ParseModeHTML
	}
	if len(part.Buttons) > 0 {
		post.ReplyMarkup = new(keyboard(part.Buttons))
	}
	return post
}

func keyboard(buttons []chat.Button) gotgbot.InlineKeyboardMarkup {
	keys := make([]gotgbot.InlineKeyboardButton, len(buttons))
	for i, button := range buttons {
		keys[i] = gotgbot.InlineKeyboardButton{Text: button.Label, CallbackData: button.Command}
	}
	rows := slices.AppendSeq([][]gotgbot.InlineKeyboardButton{}, slices.Chunk(keys, buttonsPerRow))
	return gotgbot.InlineKeyboardMarkup{InlineKeyboard: rows}
}
