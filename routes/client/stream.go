package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
)

// maxFrame is above the largest update that the daemon takes from an agent.
const maxFrame = 128 << 20

// stream yields the data of each server-sent event. An error is the last item.
func stream[T any](ctx context.Context, c *Client, req request) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		response, err := c.send(ctx, req)
		if err != nil {
			var none T
			yield(none, err)
			return
		}
		defer response.Body.Close()
		frames[T](response.Body)(yield)
	}
}

// frames decodes events as the daemon writes them, with the data on one line. An
// event counts only with its closing blank line, so half of one is never seen.
func frames[T any](body io.Reader) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxFrame)
		var data []byte
		for lines.Scan() {
			if rest, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
				data = append(data, rest...)
			}
			if len(lines.Bytes()) > 0 || len(data) == 0 {
				continue
			}
			var value T
			if err := json.Unmarshal(data, &value); err != nil {
				yield(value, fmt.Errorf("decode an event: %w", err))
				return
			}
			if data = data[:0]; !yield(value, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			var none T
			yield(none, fmt.Errorf("%w: the event stream broke: %w", ErrUnreachable, err))
		}
	}
}
