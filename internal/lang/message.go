package lang

import "slices"

// Message is a text with its arguments, for code that does not know who will read it.
type Message struct {
	format Text
	args   []any
}

// M returns a message. An argument that is a Text or a Message is translated with it.
func M(format Text, args ...any) Message { return Message{format, args} }

// In returns the message in a language.
func (m Message) In(l Language) string {
	args := slices.Clone(m.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Text:
			args[i] = l.Of(arg)
		case Message:
			args[i] = arg.In(l)
		}
	}
	return l.T(string(m.format), args...)
}

// String is the message in English, as logs and the command line show it.
func (m Message) String() string { return m.In(English) }
