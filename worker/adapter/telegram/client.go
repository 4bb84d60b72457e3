package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// client is a gotgbot.BotClient that posts JSON and classifies failures. The
// library's own streams every call as multipart, through a pipe and two goroutines.
type client struct {
	http *http.Client
	base string
}

func (c *client) GetAPIURL(*gotgbot.RequestOpts) string { return c.base }

func (c *client) FileURL(token, path string, _ *gotgbot.RequestOpts) string {
	return c.base + "/file/bot" + url.PathEscape(token) + "/" + (&url.URL{Path: path}).EscapedPath()
}

// RequestWithContext sends multipart only if one of the params is a chat.File.
func (c *client) RequestWithContext(ctx context.Context, token, method string, params map[string]any, opts *gotgbot.RequestOpts) (json.RawMessage, error) {
	request := wire.Request{Form: form(params)}
	if request.Form == nil {
		request.JSON = params
	}
	if opts != nil {
		request.Timeout = opts.Timeout
	}
	return c.call(ctx, token, method, request)
}

// call returns the result of a method.
func (c *client) call(ctx context.Context, token, method string, request wire.Request) (json.RawMessage, error) {
	var answer gotgbot.Response
	request.URL = c.base + "/bot" + url.PathEscape(token) + "/" + method
	request.Refine = func(r *wire.Response, failure *chat.Error) *chat.Error {
		if err := json.Unmarshal(r.Body, &answer); err == nil && answer.Ok {
			return nil
		}
		if answer.Description != "" {
			return classify(method, answer, r)
		}
		if failure != nil && failure.Fault != chat.Limited && r.Status != http.StatusRequestEntityTooLarge {
			failure.Fault = chat.Passing // The Bot API describes each of its own refusals.
		}
		return cmp.Or(failure, &chat.Error{Fault: chat.Unconfirmed, Err: errors.New("the answer is not the Bot API's")})
	}
	if _, err := wire.Do(ctx, c.http, request, nil); err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return answer.Result, nil
}

// form returns nil unless params holds a file. The others are strings and numbers.
func form(params map[string]any) *wire.Form {
	for field, value := range params {
		file, ok := value.(chat.File)
		if !ok {
			continue
		}
		values := map[string]string{}
		for name, other := range params {
			if name != field {
				values[name] = fmt.Sprint(other)
			}
		}
		return &wire.Form{Values: values, Field: field, File: file}
	}
	return nil
}

func classify(method string, answer gotgbot.Response, r *wire.Response) *chat.Error {
	status := max(cmp.Or(answer.ErrorCode, r.Status), http.StatusBadRequest)
	failure := wire.StatusError(status, r.Header)
	failure.Err = errors.New(answer.Description)
	hints := cmp.Or(answer.Parameters, &gotgbot.ResponseParameters{})
	switch {
	case hints.RetryAfter > 0:
		failure.Fault, failure.Wait = chat.Limited, time.Duration(hints.RetryAfter)*time.Second
	case hints.MigrateToChatId != 0:
		failure.Fault, failure.MovedTo = chat.Moved, decimal[chat.ID](hints.MigrateToChatId)
	case status == http.StatusUnauthorized, status == http.StatusNotFound && method == "getMe": // a malformed token
		failure.Fault = chat.Unauthorized
		failure.Err = fmt.Errorf("the bot token was rejected (%w): copy it again from @BotFather", failure.Err)
	case status == http.StatusConflict:
		failure.Fault = chat.Passing
		failure.Err = fmt.Errorf("another program is using this bot: stop it, or give each its own (%w)", failure.Err)
	case says(failure, "can't parse entities", "entities_too_long", "wrong http url", "text must be non-empty"):
		failure.Fault = chat.BadMarkup
	case says(failure, "can't initiate conversation"):
		failure.Fault = chat.Held
	}
	return failure
}

// says looks in an error's text, which is all that tells Telegram's refusals apart.
func says(err error, phrases ...string) bool {
	if err == nil {
		return false
	}
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
