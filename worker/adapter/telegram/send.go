package telegram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/PaulSonOfLars/gotgbot/v2"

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
	opts := &gotgbot.SendMessageOpts{
		MessageThreadId:     d.thread,
		ParseMode:           parseMode(part),
		LinkPreviewOptions:  noLinkPreview(),
		DisableNotification: part.Preview,
	}
	if len(part.Buttons) > 0 {
		opts.ReplyMarkup = keyboard(part.Buttons)
	}
	// Only a group needs to see whose message is answered; a reply would notify them of a preview.
	if to.Group && to.ReplyTo != "" && !part.Preview {
		if id, err := number("message", to.ReplyTo); err == nil {
			opts.ReplyParameters = &gotgbot.ReplyParameters{MessageId: id, AllowSendingWithoutReply: true}
		}
	}
	sent, err := a.bot.SendMessageWithContext(ctx, d.chat, part.Text, opts)
	if _, failed := errors.AsType[*chat.Error](err); failed {
		return "", err
	}
	if err != nil || sent == nil {
		return "", &chat.Error{Fault: chat.Unconfirmed, Err: errors.Join(errors.New("sendMessage: unreadable result"), err)}
	}
	return decimal[chat.MessageID](sent.MessageId), nil
}

func (a *adapter) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	chatID, messageID, err := locateMessage(to, id)
	if err != nil {
		return err
	}
	_, _, err = a.bot.EditMessageTextWithContext(ctx, &gotgbot.EditMessageTextOpts{
		ChatId: chatID, MessageId: messageID,
		Text: part.Text, ParseMode: parseMode(part), LinkPreviewOptions: noLinkPreview(), ReplyMarkup: keyboard(part.Buttons),
	})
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
	_, err = a.bot.SendChatActionWithContext(ctx, d.chat, gotgbot.ChatActionTyping, &gotgbot.SendChatActionOpts{MessageThreadId: d.thread})
	return err
}

func locateMessage(to chat.Target, id chat.MessageID) (chatID, messageID int64, err error) {
	if chatID, err = number("chat", to.Chat); err == nil {
		messageID, err = number("message", id)
	}
	return chatID, messageID, err
}

func parseMode(part chat.Part) string {
	if part.Plain {
		return gotgbot.ParseModeNone
	}
	return gotgbot.ParseModeHTML
}

// noLinkPreview also keeps Telegram from fetching an address that an agent wrote.
func noLinkPreview() *gotgbot.LinkPreviewOptions {
	return &gotgbot.LinkPreviewOptions{IsDisabled: true}
}

func keyboard(buttons []chat.Button) gotgbot.InlineKeyboardMarkup {
	keys := make([]gotgbot.InlineKeyboardButton, len(buttons))
	for i, button := range buttons {
		keys[i] = gotgbot.InlineKeyboardButton{Text: button.Label, CallbackData: button.Command}
	}
	rows := slices.AppendSeq([][]gotgbot.InlineKeyboardButton{}, slices.Chunk(keys, buttonsPerRow))
	return gotgbot.InlineKeyboardMarkup{InlineKeyboard: rows}
}
