package forge

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/chanfleet/chanfleet/internal/marker"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// footerRoom is kept free in each comment for the hint and the marker.
	footerRoom = 400
	// lookBack is how far back an earlier attempt is looked for.
	lookBack = 30 * 24 * time.Hour
)

// Send implements chat.Adapter. No forge has an idempotency key, so a comment ends
// in a hidden marker. That is looked for before every attempt, and not only after
// an unconfirmed one: a forge may also store a comment and then answer 502.
func (a *Adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	address, err := addressOf(to)
	if err != nil {
		return "", err
	}
	body := part.Text
	if part.Plain { // A forge reads everything as Markdown, and would swallow a tag.
		body = strings.ReplaceAll(body, "<", `\<`)
	}
	// Typed bare, a command never reaches the bot, and GitLab would run its own /approve.
	if offersCommand(part.Text) {
		body += "\n\n" + a.language.T("To give a command, put `@%s` before it on the same line.", a.self.Login)
	}
	mark := marker.For(part.Key)
	if part.Key != "" {
		earlier, err := a.site.Comments(ctx, address, a.api.Now().Add(-lookBack))
		if err != nil {
			return "", fmt.Errorf("read %s %s: %w", to.Chat, to.Thread, err)
		}
		for _, comment := range earlier {
			if comment.Author == a.self.ID && strings.Contains(comment.Body, mark) {
				return messageID(comment.ID), nil
			}
		}
	}
	body += "\n\n" + mark
	id, err := a.site.Post(ctx, address, body)
	if address.Discussion != "" && wire.Is(err, chat.Refused) { // It may have been deleted.
		address.Discussion = ""
		id, err = a.site.Post(ctx, address, body)
	}
	if err != nil {
		return "", fmt.Errorf("comment on %s %s: %w", to.Chat, to.Thread, err)
	}
	return messageID(id), nil
}

func messageID(id int64) chat.MessageID { return chat.MessageID(strconv.FormatInt(id, 10)) }

// offersCommand reports whether text has a word such as "/retry".
func offersCommand(text string) bool {
	// Chinese sets no space before its punctuation.
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.IsPunct(r) }) {
		name, slashed := strings.CutPrefix(strings.Trim(word, "`*\\()\"“”.,:;\u200b"), "/")
		if slashed && name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" {
			return true
		}
	}
	return false
}
