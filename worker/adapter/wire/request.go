package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Request is one HTTP call. It has at most one of JSON, Body and Form.
type Request struct {
	// Method defaults to POST with a body and GET without.
	Method string
	URL    string
	Header http.Header
	JSON   any
	// Body is sent as it is; name its Content-Type in Header.
	Body []byte
	Form *Form
	// Timeout defaults to 30 seconds, and 5 minutes with a Body or Form.
	Timeout time.Duration
	// Refine sees every answer, with what its status alone means (nil below 400),
	// and returns the failure that stands, or nil.
	Refine func(answer *Response, failure *chat.Error) *chat.Error
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do makes one attempt, and decodes a successful JSON answer into out unless that
// is nil. Its error is a *chat.Error: Passing if the request did not leave whole,
// Unconfirmed if it did and the answer was lost (but Passing for a GET), and
// otherwise as StatusError and Refine say. An answer is returned even on failure.
func Do(ctx context.Context, client *http.Client, r Request, out any) (*Response, error) {
	timeout := requestTimeout
	if r.Body != nil || r.Form != nil {
		timeout = transferTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.Timeout, timeout))
	defer cancel()

	var sent progress
	req, err := r.build(sent.watch(ctx))
	if err != nil {
		return nil, &chat.Error{Fault: chat.Refused, Err: withoutURL(err)}
	}
	resp, err := client.Do(req)
	if err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			client.CloseIdleConnections() // They may share the dead route, and would swallow the retry.
		}
		return nil, sent.failure(req.Method, err)
	}
	defer resp.Body.Close()

	answer := &Response{Status: resp.StatusCode, Header: resp.Header}
	answer.Body, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxPayload))
	failure := StatusError(answer.Status, answer.Header)
	if failure == nil && err != nil {
		return nil, lost(req.Method, err)
	}
	// Error pages often repeat the URL, so only an API's own JSON is quoted.
	if failure != nil && json.Valid(answer.Body) {
		body := strings.ReplaceAll(string(answer.Body), req.URL.RequestURI(), "")
		failure.Err = fmt.Errorf("%w: %s", failure.Err, excerpt([]byte(body)))
	}
	if isErrorPage(answer, failure, r.Refine != nil) {
		return answer, intercepted(answer.Status)
	}
	if r.Refine != nil {
		failure = r.Refine(answer, failure)
	}
	if failure != nil {
		return answer, failure
	}
	if out != nil && answer.Status < http.StatusMultipleChoices && answer.Status != http.StatusNoContent {
		if err := json.Unmarshal(answer.Body, out); err != nil {
			return answer, lost(req.Method, err)
		}
	}
	return answer, nil
}

func (r Request) build(ctx context.Context) (*http.Request, error) {
	body, method := r.Body, http.MethodGet
	if r.JSON != nil {
		var err error
		if body, err = json.Marshal(r.JSON); err != nil {
			return nil, err
		}
	}
	if body != nil || r.Form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, method), r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if r.JSON != nil {
		req.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	maps.Copy(req.Header, r.Header)
	if r.Form != nil {
		return req, r.Form.attach(req)
	}
	return req, nil
}

// Download opens the file at url. The context bounds it, reading included.
func Download(ctx context.Context, client *http.Client, url string, header http.Header) (io.ReadCloser, error) {
	file, err := DownloadNamed(ctx, client, url, header)
	return file.ReadCloser, err
}

// DownloadNamed is Download, with the name that the server gives the file, if any.
func DownloadNamed(ctx context.Context, client *http.Client, link string, header http.Header) (chat.NamedFile, error) {
	req, err := Request{URL: link, Header: header}.build(ctx)
	if err != nil {
		return chat.NamedFile{}, &chat.Error{Fault: chat.Refused, Err: withoutURL(err)}
	}
	resp, err := client.Do(req)
	if err != nil {
		return chat.NamedFile{}, &chat.Error{Fault: chat.Passing, Err: withoutURL(err)}
	}
	if failure := StatusError(resp.StatusCode, resp.Header); failure != nil {
		resp.Body.Close()
		if failure.Fault != chat.Limited && isHTML(resp.Header) {
			failure = intercepted(resp.StatusCode)
		}
		return chat.NamedFile{}, failure
	}
	_, disposition, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition")) // A file is worth more than its name.
	return chat.NamedFile{ReadCloser: resp.Body, Name: disposition["filename"]}, nil
}
