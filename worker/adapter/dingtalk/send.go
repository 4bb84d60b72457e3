package dingtalk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxTitle = 30

var errNoWebhook = &chat.Error{Fault: chat.Refused, Err: errors.New("no usable session webhook")}

// Send tries a card if the part needs one, then the session webhook, which needs
// no permission, and then a proactive message.
func (a *adapter) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	if part.Preview {
		// Only a card can be changed: as Markdown, half an answer would stay for good.
		return a.post(ctx, to, part)
	}
	if len(part.Buttons) > 0 && !part.Plain {
		// Short of a card that may have arrived, the text will do: it names the commands.
		if id, err := a.post(ctx, to, part); err == nil || wire.Is(err, chat.Unconfirmed) {
			return id, err
		}
	}
	replyErr := a.reply(ctx, to, part)
	if !wire.Is(replyErr, chat.Refused, chat.Unauthorized) {
		return "", replyErr
	}
	key, param := "sampleMarkdown", markdown(part.Text)
	if part.Plain {
		key, param = "sampleText", map[string]string{"content": part.Text}
	}
	id, err := a.api.push(ctx, to, key, param)
	switch {
	case !wire.Is(err, chat.Refused):
		return id, err
	case !sessionOver(replyErr):
		return "", replyErr
	case to.Handle != "" || forbidden(err):
		return "", wire.Reclassify(err, chat.Held, "the robot may not write here unasked, so the message waits until someone does")
	}
	return "", err
}

// sessionOver reports whether a new webhook would mend the failure.
func sessionOver(err error) bool {
	return errors.Is(err, errNoWebhook) || wire.Is(err, chat.Unauthorized) || wire.HasCode(err, "300001", "300005")
}

func markdown(text string) map[string]string {
	return map[string]string{"title": wire.Headline(text, maxTitle), "text": text}
}

// reply posts to the target's session webhook.
func (a *adapter) reply(ctx context.Context, to chat.Target, part chat.Part) error {
	webhook, ok := a.api.webhook(to.Handle)
	if !ok {
		return errNoWebhook
	}
	var body struct {
		Kind     string                   `json:"msgtype"`
		Markdown map[string]string        `json:"markdown,omitempty"`
		Text     map[string]string        `json:"text,omitempty"`
		At       map[string][]chat.UserID `json:"at,omitempty"`
	}
	text := part.Text
	if a.atSender && to.Group && to.User != "" {
		body.At = map[string][]chat.UserID{"atUserIds": {to.User}}
		text += "\n\n@" + string(to.User) // a mention counts only if the text has it too
	}
	if part.Plain {
		body.Kind, body.Text = "text", map[string]string{"content": text}
	} else {
		body.Kind, body.Markdown = "markdown", markdown(text)
	}
	return a.api.do(ctx, wire.Request{URL: webhook, JSON: body}, &struct{}{})
}

// newHandle joins a session webhook and its expiry, in Unix milliseconds.
func newHandle(webhook string, expires int64) string {
	if webhook == "" {
		return ""
	}
	return strconv.FormatInt(expires, 10) + " " + webhook
}

// webhook returns a handle's address, unless it has expired or is not DingTalk's.
func (a *api) webhook(handle string) (string, bool) {
	millis, address, _ := strings.Cut(handle, " ")
	if expires, _ := strconv.ParseInt(millis, 10, 64); expires > 0 && time.Now().UnixMilli() >= expires {
		return "", false
	}
	u, err := url.Parse(address)
	if err != nil {
		return "", false
	}
	public := u.Scheme == "https" && (strings.HasSuffix(u.Host, ".dingtalk.com") || strings.HasSuffix(u.Host, ".dingtalk.io"))
	return address, public || strings.HasPrefix(address, a.base+"/")
}

// push sends a proactive message, from one of DingTalk's templates.
func (a *api) push(ctx context.Context, to chat.Target, template string, param map[string]string) (chat.MessageID, error) {
	body := struct {
		Robot    string    `json:"robotCode"`
		Template string    `json:"msgKey"`
		Param    string    `json:"msgParam"`
		Group    chat.ID   `json:"openConversationId,omitempty"`
		Users    []chat.ID `json:"userIds,omitempty"`
	}{Robot: a.clientID, Template: template, Param: nested(param)}
	path := "/v1.0/robot/groupMessages/send"
	if to.Group {
		body.Group = to.Chat
	} else {
		path, body.Users = "/v1.0/robot/oToMessages/batchSend", []chat.ID{to.Chat}
	}
	var answer struct {
		ID        chat.MessageID `json:"processQueryKey"`
		Invalid   []string       `json:"invalidStaffIdList"`
		Throttled []string       `json:"flowControlledStaffIdList"`
	}
	switch err := a.call(ctx, http.MethodPost, path, body, &answer); {
	case err != nil:
		return "", err
	case len(answer.Invalid) > 0:
		return "", &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("%q is not the user ID of anyone who can see the app", to.Chat)}
	case len(answer.Throttled) > 0:
		return "", &chat.Error{Fault: chat.Limited, Wait: throttled, Err: errors.New("too many messages to this user")}
	}
	return answer.ID, nil
}
