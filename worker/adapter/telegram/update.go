package telegram

import (
	"cmp"
	"encoding/json"

	"github.com/PaulSonOfLars/gotgbot/v2"
)

// These types are the library's, cut down to what we read. Its own Message is large,
// and describing it to encoding/json costs each worker a megabyte.

type update struct {
	UpdateID      int64          `json:"update_id"`
	Message       *message       `json:"message"`
	EditedMessage *message       `json:"edited_message"`
	CallbackQuery *callbackQuery `json:"callback_query"`
}

type callbackQuery struct {
	ID   string       `json:"id"`
	From gotgbot.User `json:"from"`
	Data string       `json:"data"`
	// Message has only a chat and an ID, and no date, once it is deleted.
	Message *message `json:"message"`
}

type message struct {
	MessageID          int64         `json:"message_id"`
	MessageThreadID    int64         `json:"message_thread_id"`
	Date               int64         `json:"date"`
	Chat               room          `json:"chat"`
	From               *gotgbot.User `json:"from"`
	SenderChat         *room         `json:"sender_chat"`
	IsTopicMessage     bool          `json:"is_topic_message"`
	IsAutomaticForward bool          `json:"is_automatic_forward"`
	MediaGroupID       string        `json:"media_group_id"`
	EditDate           int64         `json:"edit_date"`
	ForwardOrigin      *origin       `json:"forward_origin"`

	Text            string                  `json:"text"`
	Caption         string                  `json:"caption"`
	Entities        []gotgbot.MessageEntity `json:"entities"`
	CaptionEntities []gotgbot.MessageEntity `json:"caption_entities"`
	RichMessage     json.RawMessage         `json:"rich_message"`
	ReplyToMessage  *message                `json:"reply_to_message"`
	Quote           *gotgbot.TextQuote      `json:"quote"`

	Photo     []gotgbot.PhotoSize `json:"photo"`
	Document  *gotgbot.Document   `json:"document"`
	Voice     *gotgbot.Voice      `json:"voice"`
	Audio     *gotgbot.Audio      `json:"audio"`
	Video     *gotgbot.Video      `json:"video"`
	VideoNote *gotgbot.VideoNote  `json:"video_note"`
	Sticker   *gotgbot.Sticker    `json:"sticker"`
	Location  *gotgbot.Location   `json:"location"`
	Contact   *gotgbot.Contact    `json:"contact"`
	Checklist *checklist          `json:"checklist"`
	Poll      *poll               `json:"poll"`

	ForumTopicCreated *gotgbot.ForumTopicCreated `json:"forum_topic_created"`
	MigrateToChatID   int64                      `json:"migrate_to_chat_id"`
	MigrateFromChatID int64                      `json:"migrate_from_chat_id"`
}

type checklist struct {
	Title string `json:"title"`
	Tasks []struct {
		Text           string `json:"text"`
		CompletionDate int64  `json:"completion_date"`
	} `json:"tasks"`
}

type poll struct {
	Question string `json:"question"`
	Options  []struct {
		Text string `json:"text"`
	} `json:"options"`
}

// origin has the fields of every kind of MessageOrigin.
type origin struct {
	User       gotgbot.User `json:"sender_user"`
	UserName   string       `json:"sender_user_name"`
	SenderChat room         `json:"sender_chat"`
	Channel    room         `json:"chat"`
}

func (o *origin) name() string {
	return cmp.Or(person(&o.User).Name, o.UserName, o.SenderChat.Title, o.Channel.Title)
}

type room struct {
	ID      int64  `json:"id"`
	Type    string `json:"type"`
	Title   string `json:"title"`
	IsForum bool   `json:"is_forum"`
}

// posting is the parameters of sendMessage and editMessageText.
type posting struct {
	ChatID              int64                         `json:"chat_id"`
	MessageThreadID     int64                         `json:"message_thread_id,omitempty"`
	MessageID           int64                         `json:"message_id,omitempty"`
	Text                string                        `json:"text"`
	ParseMode           string                        `json:"parse_mode,omitempty"`
	LinkPreviewOptions  gotgbot.LinkPreviewOptions    `json:"link_preview_options"`
	DisableNotification bool                          `json:"disable_notification,omitempty"`
	ReplyParameters     *gotgbot.ReplyParameters      `json:"reply_parameters,omitempty"`
	ReplyMarkup         *gotgbot.InlineKeyboardMarkup `json:"reply_markup,omitempty"`
}
