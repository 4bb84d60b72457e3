package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// ErrUnreadable marks a frame or an event that is to be logged and skipped.
var ErrUnreadable = errors.New("unreadable")

// Decode reads an event's data, or fails with ErrUnreadable.
func Decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return nil
}

// Encode leaves <, > and & as they are: escaped, code would outgrow a platform's
// limit. The value must be of a type that always has a JSON form.
func Encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(out.Bytes())
}

// DecodeOptions reads a channel's own keys. Their texts lose the white space
// around them, which a pasted credential or one from a file often has.
func DecodeOptions(config chat.Config, into any) error {
	var options map[string]json.RawMessage
	err := json.Unmarshal(config.Options, &options)
	for key, value := range options {
		if text := ""; json.Unmarshal(value, &text) == nil && text != strings.TrimSpace(text) {
			options[key] = Encode(strings.TrimSpace(text))
		}
	}
	if err = cmp.Or(err, json.Unmarshal(Encode(options), into)); err != nil {
		return fmt.Errorf("read the channel's settings: %w", err)
	}
	return nil
}
