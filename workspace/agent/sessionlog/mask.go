package sessionlog

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/chanfleet/chanfleet/internal/redact"
)

// maskEntry removes the secrets from an entry. One that is split between two entries
// is left to whoever joins them.
func maskEntry(secrets *redact.Set, e *Entry) {
	if text := e.Event.GetText(); text != nil {
		text.Text = secrets.String(text.GetText())
	} else if e.Event != nil {
		maskMessage(secrets, e.Event.ProtoReflect())
	}
	// A secret that is no string, such as a number, cannot be masked in place.
	if raw := secrets.String(e.Raw); raw != e.Raw && !json.Valid([]byte(raw)) {
		e.Raw = "{}"
	} else {
		e.Raw = strings.ToValidUTF8(raw, "\uFFFD")
	}
}

// maskMessage reaches every string, so that a new kind of event cannot forget to.
func maskMessage(secrets *redact.Set, m protoreflect.Message) {
	mask := func(kind protoreflect.Kind, value protoreflect.Value) protoreflect.Value {
		switch kind {
		case protoreflect.StringKind:
			return protoreflect.ValueOfString(secrets.String(value.String()))
		case protoreflect.MessageKind:
			maskMessage(secrets, value.Message())
		}
		return value
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if !field.IsList() {
			m.Set(field, mask(field.Kind(), value))
			return true
		}
		for i := range value.List().Len() {
			value.List().Set(i, mask(field.Kind(), value.List().Get(i)))
		}
		return true
	})
}
