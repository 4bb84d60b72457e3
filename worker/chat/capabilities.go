package chat

import (
	"context"
	"io"
	"time"
)

// Capabilities says what an adapter can do. It is data, so that it can cross a
// process boundary; a field that names an interface requires that interface.
type Capabilities struct {
	Format Format
	// Buttons is true if Send shows Part.Buttons.
	Buttons bool
	// CommandPrefix is what people type for "/", where the platform's apps keep that for
	// themselves. The bot's own words use it, and the adapter turns it back into "/".
	CommandPrefix string
	// Idempotent is true if repeating a Part.Key never shows a part twice.
	Idempotent bool
	// Proactive is true if Send works without an inbound message.
	Proactive bool
	// ProactiveGroups and ProactiveThreads extend Proactive to those targets.
	ProactiveGroups, ProactiveThreads bool
	// EditEvery is the least time between edits of a preview; 0 means no Editor.
	EditEvery time.Duration
	// Revises is true if the Editor's Edit also changes a message that is no preview.
	Revises bool
	// TypingEvery is how often the signal must be renewed; 0 means no Typist.
	TypingEvery time.Duration
	// MaxDownload and MaxUpload are in bytes; 0 means no Downloader or Uploader.
	MaxDownload, MaxUpload int64
}

// CanPush reports whether a proactive send can reach the target.
func (c Capabilities) CanPush(to Target) bool {
	return c.Proactive && (c.ProactiveGroups || !to.Group) && (c.ProactiveThreads || to.Thread == "")
}

// Format is how a platform wants its text.
type Format struct {
	Markup Markup
	// Limit is the most that one part's Text may hold, markup included.
	Limit int
	Unit  Unit
}

// Markup is a platform's text dialect.
type Markup string

// The dialects that Markdown is rendered to.
const (
	PlainText        Markup = "plain"
	Markdown         Markup = "markdown" // GitHub-flavoured, with raw HTML escaped
	TelegramHTML     Markup = "telegram-html"
	WebHTML          Markup = "web-html"
	SlackMrkdwn      Markup = "slack-mrkdwn"
	DiscordMarkdown  Markup = "discord-markdown"
	DingTalkMarkdown Markup = "dingtalk-markdown"
	FeishuMarkdown   Markup = "feishu-markdown"
	WeChatMarkdown   Markup = "wechat-markdown" // code, tables and bold, with no escapes
	GitHubMarkdown   Markup = "github-markdown" // mentions defused
	GitLabMarkdown   Markup = "gitlab-markdown" // mentions and quick actions defused
)

// Unit is what a platform counts.
type Unit string

// The units of Format.Limit.
const (
	Bytes Unit = "bytes"
	Runes Unit = "runes"
	UTF16 Unit = "utf16"
)

// Editor changes a message that was sent with Part.Preview.
type Editor interface {
	// Edit replaces text and buttons. An unchanged message is not an error.
	Edit(ctx context.Context, to Target, id MessageID, part Part) error
	// Remove deletes the preview or, where that is impossible, reduces it to a
	// short line with no buttons. One that is already gone is not an error.
	Remove(ctx context.Context, to Target, id MessageID) error
}

// Typist shows that an answer is on its way.
type Typist interface {
	Typing(ctx context.Context, to Target) error
}

// Downloader opens an attachment. The caller caps size and time.
type Downloader interface {
	Download(ctx context.Context, attachment Attachment) (io.ReadCloser, error)
}

// Uploader sends a file, as an image where its type allows.
type Uploader interface {
	Upload(ctx context.Context, to Target, file File) error
}
