package voice

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/dustin/go-humanize"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// maxRecording is OpenAI's limit, and about two hours of a voice note.
	maxRecording = 25_000_000
	maxResponse  = 1 << 20
	// timeout allows for a model on a small machine.
	timeout = 5 * time.Minute
	tries   = 3
)

// statusError is a service's answer other than a transcript.
type statusError struct {
	status int
	body   []byte
}

func (e statusError) Error() string { return fmt.Sprintf("status %d: %.300q", e.status, e.body) }

// transcribe returns what a recording says. The error is a clause that the chat may see.
func (l Listener) transcribe(ctx context.Context, file chat.File) (string, error) {
	if file.Size > maxRecording {
		return "", errors.New(l.Env.T("it is larger than %s", humanize.Bytes(maxRecording)))
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	text, err := backoff.Retry(bounded, func() (string, error) { return request(bounded, l.Service, file) }, backoff.WithMaxTries(tries))
	if err == nil && text == "" {
		return "", errors.New(l.Env.T("no speech was found in it"))
	} else if err == nil || ctx.Err() != nil {
		return text, ctx.Err()
	}
	l.Env.Log.Warn("a voice note was not transcribed", "error", err)
	switch refusal, answered := errors.AsType[statusError](err); {
	case !answered:
		return "", errors.New(l.Env.T("the transcription service did not answer; an operator should check `transcribe.url`"))
	case refusal.status == http.StatusUnauthorized, refusal.status == http.StatusForbidden:
		return "", errors.New(l.Env.T("the transcription service refused the key; an operator should check `transcribe.apiKey`"))
	default:
		return "", errors.New(l.Env.T("the transcription service gave no transcript (status %d); the operator's log has its answer", refusal.status))
	}
}

func request(ctx context.Context, service config.Transcribe, file chat.File) (string, error) {
	call, err := newRequest(ctx, service, file)
	if err != nil {
		return "", backoff.Permanent(err)
	}
	response, err := http.DefaultClient.Do(call)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", failure.Err // The address can hold a credential.
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return "", err
	}
	// whisper.cpp reports some errors under status 200, with no text.
	var result struct{ Text *string }
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return "", statusError{status, body}
	case status != http.StatusOK || json.Unmarshal(body, &result) != nil || result.Text == nil:
		return "", backoff.Permanent(statusError{status, body})
	}
	// It also puts each segment on a line, and has a word of its own for silence.
	return strings.Join(strings.Fields(strings.ReplaceAll(*result.Text, "[BLANK_AUDIO]", "")), " "), nil
}

func newRequest(ctx context.Context, service config.Transcribe, file chat.File) (*http.Request, error) {
	audio, err := os.ReadFile(file.Path)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	err = errors.Join(form.WriteField("model", cmp.Or(service.Model, "whisper-1")), form.WriteField("response_format", "json"))
	if service.Language != "" {
		err = errors.Join(err, form.WriteField("language", service.Language))
	}
	part, partErr := form.CreateFormFile("file", file.Name)
	if err := errors.Join(err, partErr); err != nil {
		return nil, err
	}
	if _, err := part.Write(audio); err != nil {
		return nil, err
	}
	if err := form.Close(); err != nil {
		return nil, err
	}
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, service.URL, &body)
	if err != nil {
		return nil, err
	}
	call.URL.Path = endpoint(call.URL.Path)
	call.Header.Set("Content-Type", form.FormDataContentType())
	if service.APIKey != "" {
		call.Header.Set("Authorization", "Bearer "+service.APIKey)
	}
	return call, nil
}

// endpoint completes the path of an API's address. A whole endpoint, such as whisper.cpp's, stays.
func endpoint(path string) string {
	switch path = strings.TrimRight(path, "/"); {
	case strings.HasSuffix(path, "/transcriptions"), strings.HasSuffix(path, "/inference"):
		return path
	default:
		return cmp.Or(path, "/v1") + "/audio/transcriptions"
	}
}
