package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Discord's error codes.
const (
	unknownMessage    = "10008"
	missingAccess     = "50001"
	closedToDirect    = "50007"
	missingPermission = "50013"
	noSharedServer    = "50278"
	replyNeedsHistory = "160002"
)

const rejectedToken = "the bot token was rejected: reset it on the Bot page of your application at discord.com/developers"

// api is the REST API.
type api struct {
	http  *http.Client
	base  string
	token string
}

func (a *api) call(ctx context.Context, method, path string, body, out any) error {
	return a.do(ctx, path, wire.Request{Method: method, JSON: body}, out)
}

func (a *api) do(ctx context.Context, path string, request wire.Request, out any) error {
	request.URL, request.Refine = a.base+path, refine
	request.Header = http.Header{
		"Authorization": {"Bot " + a.token},
		"User-Agent":    {"DiscordBot (https://github.com/chanfleet/chanfleet, 1)"}, // the form is prescribed
	}
	_, err := wire.Do(ctx, a.http, request, out)
	return err
}

func refine(answer *wire.Response, failure *chat.Error) *chat.Error {
	if failure == nil {
		return nil
	}
	var body struct {
		Code       int     `json:"code"`
		RetryAfter float64 `json:"retry_after"`
	}
	if json.Unmarshal(answer.Body, &body) == nil && body.Code != 0 {
		failure.Code = strconv.Itoa(body.Code)
	}
	switch {
	case failure.Fault == chat.Limited && body.RetryAfter > 0: // finer than the header
		failure.Wait = time.Duration(body.RetryAfter * float64(time.Second))
	case failure.Fault == chat.Unauthorized:
		failure.Err = fmt.Errorf("%s (%w)", rejectedToken, failure.Err)
	case failure.Code == closedToDirect, failure.Code == noSharedServer:
		failure.Fault = chat.Held
	case failure.Code == missingAccess, failure.Code == missingPermission:
		failure.Err = fmt.Errorf("the bot may not do that in this channel: check its role's permissions (%w)", failure.Err)
	}
	return failure
}

// snowflake checks an ID that is to be part of a path.
func snowflake[ID ~string](id ID) (string, error) {
	if id == "" || strings.Trim(string(id), "0123456789") != "" {
		return "", &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("a Discord ID is a number, not %q", id)}
	}
	return string(id), nil
}
