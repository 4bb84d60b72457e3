package wire

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// ForSDK returns a client on the same connections, to be given to a vendor's
// library whose calls are made inside Attempt.
func ForSDK(client *http.Client) *http.Client {
	observed := *client
	observed.Transport = observer{client.Transport}
	if client.Transport == nil {
		observed.Transport = observer{http.DefaultTransport}
	}
	return &observed
}

// Attempt runs a library call for at most 30 seconds, or until ctx's own deadline
// if it has one. A failure is classified as Do would classify the call's last
// request, however the library wrapped it. One that follows a successful status
// is Refused: the adapter refines it from the library's error, in the chain.
func Attempt(ctx context.Context, call func(context.Context) error) *chat.Error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()
	}
	var last atomic.Pointer[exchange]
	err := call(context.WithValue(ctx, exchangeKey{}, &last))
	if err == nil {
		return nil
	}
	seen := last.Load()
	if seen == nil {
		return chat.Classify(withoutURL(err))
	}
	failure := chat.Error{Fault: chat.Refused}
	if known := seen.failure.Load(); known != nil {
		failure = *known
	}
	failure.Err = &scrubbed{withoutURL(err), seen.url}
	return &failure
}

type exchangeKey struct{}

// exchange is what became of one request.
type exchange struct {
	url     string
	failure atomic.Pointer[chat.Error]
}

type observer struct{ next http.RoundTripper }

func (o observer) RoundTrip(req *http.Request) (*http.Response, error) {
	last, ok := req.Context().Value(exchangeKey{}).(*atomic.Pointer[exchange])
	if !ok {
		return o.next.RoundTrip(req)
	}
	seen := &exchange{url: req.URL.String()}
	last.Store(seen)
	var sent progress
	resp, err := o.next.RoundTrip(req.WithContext(sent.watch(req.Context())))
	if err != nil {
		seen.failure.Store(sent.failure(req.Method, err))
		return nil, err
	}
	seen.failure.Store(StatusError(resp.StatusCode, resp.Header))
	if resp.StatusCode != http.StatusSwitchingProtocols {
		resp.Body = &observedBody{resp.Body, req.Method, seen}
	}
	return resp, nil
}

type observedBody struct {
	io.ReadCloser
	method string
	seen   *exchange
}

func (b *observedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.seen.failure.CompareAndSwap(nil, lost(b.method, err))
	}
	return n, err
}

// scrubbed keeps a library's error in the chain, and its URL out of the text.
type scrubbed struct {
	err error
	url string
}

func (s *scrubbed) Error() string { return strings.ReplaceAll(s.err.Error(), s.url, "request") }
func (s *scrubbed) Unwrap() error { return s.err }
