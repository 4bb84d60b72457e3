package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// StatusError classifies an HTTP status. It returns nil below 400. A Limited
// error waits for Retry-After, or else a second.
func StatusError(status int, header http.Header) *chat.Error {
	if status < http.StatusBadRequest {
		return nil
	}
	failure := &chat.Error{
		Fault: chat.Refused,
		Code:  strconv.Itoa(status),
		Err:   fmt.Errorf("HTTP %d %s", status, http.StatusText(status)),
	}
	switch {
	case status == http.StatusTooManyRequests:
		failure.Fault, failure.Wait = chat.Limited, RetryAfter(header)
	case status == http.StatusUnauthorized:
		failure.Fault = chat.Unauthorized
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusProxyAuthRequired:
		failure.Fault = chat.Passing
	}
	return failure
}

// isErrorPage reports whether an answer that would be final comes from something on
// the way. No API answers in HTML, and one whose errors are refined refuses in JSON.
func isErrorPage(answer *Response, failure *chat.Error, refined bool) bool {
	html := isHTML(answer.Header) && bytes.HasPrefix(bytes.TrimSpace(answer.Body), []byte("<"))
	if failure == nil {
		return html
	}
	final := failure.Fault == chat.Refused || failure.Fault == chat.Unauthorized
	return final && answer.Status != http.StatusRequestEntityTooLarge && (html || refined && !json.Valid(answer.Body))
}

func isHTML(header http.Header) bool {
	return strings.HasPrefix(header.Get("Content-Type"), "text/html")
}

func intercepted(status int) *chat.Error {
	return &chat.Error{Code: strconv.Itoa(status), Err: fmt.Errorf("HTTP %d %s: %w", status, http.StatusText(status), chat.ErrIntercepted)}
}

// RetryAfter reads that header, as seconds or a date. Without one it is a second.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if wait, err := time.ParseDuration(value + "s"); err == nil && wait > 0 {
		return wait
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), time.Second)
	}
	return time.Second
}

// Is reports whether err is a failure of one of these kinds.
func Is(err error, faults ...chat.Fault) bool {
	return err != nil && slices.Contains(faults, chat.Classify(err).Fault)
}

// HasCode reports whether err is a failure with one of these codes of the platform.
func HasCode(err error, codes ...string) bool {
	return err != nil && slices.Contains(codes, chat.Classify(err).Code)
}

// Reclassify makes a failure one of another kind, and says why.
func Reclassify(err error, fault chat.Fault, why string) error {
	return &chat.Error{Fault: fault, Code: chat.Classify(err).Code, Err: fmt.Errorf("%s: %w", why, err)}
}

// SignInError is the outcome of a call that carries the bot's credential itself.
// Any refusal is Unauthorized, so that replies wait for a better credential.
func SignInError(err error, remedy string) error {
	if Is(err, chat.Refused, chat.Unauthorized) {
		return Reclassify(err, chat.Unauthorized, remedy)
	}
	return AsRetryable(err)
}

// AsRetryable makes an Unconfirmed error Passing. It is for a step that shows
// nothing in a chat, so that its lost answer is not taken for a lost send.
func AsRetryable(err error) error {
	if known, ok := errors.AsType[*chat.Error](err); ok && known.Fault == chat.Unconfirmed {
		return &chat.Error{Fault: chat.Passing, Code: known.Code, Err: known.Err}
	}
	return err
}

// progress learns whether a request left whole, which decides if it may have had
// an effect.
type progress struct{ written atomic.Bool }

func (p *progress) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:      func(string) { p.written.Store(false) },
		WroteRequest: func(info httptrace.WroteRequestInfo) { p.written.Store(info.Err == nil) },
	})
}

func (p *progress) failure(method string, err error) *chat.Error {
	if p.written.Load() && !errors.Is(err, errRedirected) {
		return lost(method, err)
	}
	return &chat.Error{Fault: chat.Passing, Err: explained(err)}
}

// lost classifies a request that left and got no usable answer.
func lost(method string, err error) *chat.Error {
	fault := chat.Unconfirmed
	if method == http.MethodGet || method == http.MethodHead {
		fault = chat.Passing
	}
	return &chat.Error{Fault: fault, Err: fmt.Errorf("no usable answer: %w", explained(err))}
}

// errHungUp stands for an EOF, which tells an operator nothing.
var errHungUp = errors.New(`the platform, or a proxy on the way, closed the connection; check the network, "proxy" and "baseUrl"`)

func explained(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errHungUp
	}
	return withoutURL(err)
}

func withoutURL(err error) error {
	for {
		wrapped, ok := errors.AsType[*url.Error](err)
		if !ok {
			return err
		}
		err = wrapped.Err
	}
}

// excerpt is the start of a body, on one line.
func excerpt(body []byte) string {
	const most = 200
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(body[:min(len(body), most)]), "")), " ")
}
