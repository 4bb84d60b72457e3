package feishu

import (
	"bytes"
	"maps"
	"testing"
)

// Whatever frame is accepted can be joined and answered, and the answer is a frame
// with the same headers.
func FuzzFrame(f *testing.F) {
	f.Add(pingFrame(7))
	f.Add(appendText(pingFrame(7), fieldPayload, `{"event":{}}`))
	f.Add([]byte{0x2a, 0xff, 0xff, 0xff, 0xff, 0x0f})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		parsed, err := parseFrame(encoded)
		if err != nil {
			return
		}
		if payload, whole, _ := new(joiner).add(parsed); whole && !bytes.Equal(payload, parsed.payload) {
			t.Errorf("one frame joined to %q", payload)
		}
		answer, err := parseFrame(parsed.answer("ok"))
		if err != nil || string(answer.payload) != "ok" || !maps.Equal(answer.headers, parsed.headers) {
			t.Errorf("the answer to %+v is %+v: %v", parsed, answer, err)
		}
	})
}
