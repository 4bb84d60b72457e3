// Package client is the Go client of the daemon's HTTP API.
//
// A refusal is an [*api.Error] with its status and code. No call has a timeout
// of its own: give it a context that has one.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/chanfleet/chanfleet/routes/api"
)

// ErrUnreachable is in the chain of an error that means that no answer came.
var ErrUnreachable = errors.New("no answer from the daemon")

// maxRefusal bounds what is read of an error, which may be a stranger's page.
const maxRefusal = 4 << 20

// Config says where a daemon is.
type Config struct {
	// URL is the daemon's address, such as "http://127.0.0.1:4170".
	URL   string
	Token string
	// Transport replaces http.DefaultTransport, for instance to trust a certificate.
	Transport http.RoundTripper
}

// Client talks to one daemon. It is safe for concurrent use.
type Client struct {
	base  string
	token string
	http  *http.Client
}

// New checks the address, and connects to nothing yet.
func New(config Config) (*Client, error) {
	base, err := url.Parse(config.URL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") ||
		base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		// The address is left out, because it may hold a credential.
		return nil, errors.New("the daemon's address must look like http://127.0.0.1:4170")
	}
	return &Client{
		base: strings.TrimRight(base.String(), "/"), token: strings.TrimSpace(config.Token),
		http: &http.Client{
			Transport: config.Transport,
			// The daemon never redirects, and following one could turn a DELETE into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

type request struct {
	method, path string
	header       http.Header
	body         any
}

// send returns a response of status 2xx, whose body the caller closes.
func (c *Client) send(ctx context.Context, req request) (*http.Response, error) {
	var body bytes.Buffer
	if req.body != nil {
		if err := json.NewEncoder(&body).Encode(req.body); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	r, err := http.NewRequestWithContext(ctx, req.method, c.base+req.path, &body)
	if err != nil {
		return nil, fmt.Errorf("build the request: %w", err)
	}
	maps.Copy(r.Header, req.header)
	r.Header.Set("Authorization", "Bearer "+c.token)
	if req.body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(r)
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, c.base, errors.Unwrap(err))
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	refusal := &api.Error{Status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, maxRefusal)).Decode(refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered with status %d; check that this is the daemon's address", c.base, response.StatusCode)
	}
	return nil, refusal
}

// exchange decodes the reply, unless into is nil, and returns its status.
func (c *Client) exchange(ctx context.Context, req request, into any) (int, error) {
	response, err := c.send(ctx, req)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if into != nil {
		if err := json.NewDecoder(response.Body).Decode(into); err != nil {
			return 0, fmt.Errorf("read the answer of %s (is that the daemon's address?): %w", c.base, err)
		}
	}
	return response.StatusCode, nil
}

func (c *Client) do(ctx context.Context, req request) error {
	_, err := c.exchange(ctx, req, nil)
	return err
}

func call[Reply any](ctx context.Context, c *Client, req request) (Reply, error) {
	var reply Reply
	_, err := c.exchange(ctx, req, &reply)
	return reply, err
}

func get(path string) request { return request{method: http.MethodGet, path: path} }
func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, body: body}
}
func put(path string, body any) request {
	return request{method: http.MethodPut, path: path, body: body}
}
func remove(path string, body any) request {
	return request{method: http.MethodDelete, path: path, body: body}
}
