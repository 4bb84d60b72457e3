// Package body reads request bodies within limits of size, time and depth.
package body

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
)

const (
	// MaxBytes is the usual limit on a body.
	MaxBytes = 1 << 20
	// MaxDepth is how deeply JSON objects and arrays may nest.
	MaxDepth = 64
)

// Within gives the request's body that long to arrive. It also holds for a body
// that no handler reads, which the server reads before it answers.
func Within(w http.ResponseWriter, r *http.Request, patience time.Duration) {
	// The server lifts the deadline at the body's end. With no body, it would cut a stream.
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) // Not every writer has a connection.
	}
}

// Read returns the whole body, or refuses one of more than limit bytes.
func Read(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, TooLarge(limit)
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, TooLarge(limit)
	} else if _, refused := errors.AsType[*api.Error](err); refused {
		return nil, err
	} else if err != nil {
		return nil, malformed("the body did not arrive whole (%v); send it again", err)
	}
	return data, nil
}

// TooLarge refuses a body of more than limit bytes.
func TooLarge(limit int64) error {
	return api.Errorf(api.CodeBodyTooLarge, "the body is larger than %d MB; send less", limit>>20)
}

// Format says how a route reads JSON. The zero value takes up to MaxBytes,
// ignores unknown keys and refuses with no code.
type Format struct {
	// Code is for JSON of the wrong shape. Malformed JSON never has one.
	Code api.Code
	// Example is shown to a caller who got the shape wrong.
	Example string
	Limit   int64
	// Strict refuses unknown keys.
	Strict bool
}

// Read decodes the request's body into the value that into points to.
func (f Format) Read(w http.ResponseWriter, r *http.Request, into any) error {
	data, err := Read(w, r, max(f.Limit, MaxBytes))
	if err != nil {
		return err
	}
	return f.Decode(data, into)
}

// Decode is Read for a body in hand. An empty one counts as {}.
func (f Format) Decode(data []byte, into any) error {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if len(data) == 0 {
		return nil
	}
	if tooDeep(data) {
		return malformed("the JSON nests more than %d levels deep; flatten it", MaxDepth)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if f.Strict {
		decoder.DisallowUnknownFields()
	}
	err := decoder.Decode(into)
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax || errors.Is(err, io.ErrUnexpectedEOF) {
		return malformed("the body is not valid JSON (%v); check its quotes and commas", err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return f.Refuse("the body must be a JSON object")
		}
		return f.Refuse("%q must be %s", wrong.Field, describe(wrong.Type))
	}
	if err != nil {
		return f.Refuse("%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if decoder.InputOffset() < int64(len(data)) {
		return malformed("the body goes on after its JSON value; send one object")
	}
	return nil
}

// Refuse reports what is wrong with a body's shape, and shows a right one.
func (f Format) Refuse(format string, args ...any) error {
	refusal := malformed(format, args...)
	refusal.Code = f.Code
	if f.Example != "" {
		refusal.Message += "; send for example " + f.Example
	}
	return refusal
}

func malformed(format string, args ...any) *api.Error {
	return &api.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a number"
	}
}

// tooDeep counts brackets outside strings. encoding/json's own limit is fixed.
func tooDeep(data []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}
