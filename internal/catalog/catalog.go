// Package catalog declares the settings keys of each channel type, once.
// Validation, redaction, the wizard, the console's forms and the JSON Schema all
// derive from it.
package catalog

import (
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
)

// Type is one kind of channel.
type Type struct {
	Name        string
	DisplayName string
	// Setup tells a newcomer, in a sentence or two, where the credentials come from.
	Setup  string
	Fields []Field
	// Ignored lists keys of Qwen Code's that are accepted and have no effect.
	Ignored []string
	// Login is true if `channel login` obtains the credentials.
	Login bool
	// OwnerOnly is true if the daemon's token already guards the channel, so that
	// its sender is admitted and an operator.
	OwnerOnly bool
	// PublicURL is set for a platform that people also host themselves. It is the
	// default of baseUrl, which must be asked for before a credential goes there.
	PublicURL string
	// IgnoreCase is true if the names of users and chats do not differ by case.
	IgnoreCase bool
	// GroupPolicy and SessionScope replace the usual defaults if set.
	GroupPolicy  config.Policy
	SessionScope config.SessionScope
	// DispatchMode replaces the usual default if set.
	DispatchMode config.DispatchMode
}

// Field is one settings key.
type Field struct {
	Key string
	// Aliases are other spellings. "a.b" is the key b of the object a.
	Aliases     []string
	Label       string
	Description string
	Kind        Kind
	Required    bool
	// Identity marks the keys that together name the bot: two channels of one type
	// may not agree in all of them.
	Identity bool
	// Values lists the allowed values of a String, if they are few.
	Values []string
	// Default is the text of the value that an unset shared key has. Adapters apply
	// the defaults of their own keys.
	Default string
	// Max bounds a Number if set. A Number is whole and not negative.
	Max int64
	// Access marks the keys that decide who may do what. A misspelling of one is an
	// error, because the setting that was meant would silently not hold.
	Access bool
	// Lenient turns the faults of this value into warnings.
	Lenient bool
	// Fields lists the keys of an Object. With neither Fields nor Each, any are allowed.
	Fields []Field
	// Each describes the items of a List, or the values of an Object whose keys the
	// user chooses.
	Each *Field
	// Shorthand is the key of an Object that a bare string stands for.
	Shorthand string
}

// Kind is the type of a field's value.
type Kind string

// The kinds of value.
const (
	String  Kind = "string"
	Text    Kind = "text" // free text: neither trimmed nor checked for unset variables
	Secret  Kind = "secret"
	URL     Kind = "url"
	Proxy   Kind = "proxy" // a URL that may be SOCKS and may hold a password
	Number  Kind = "number"
	Boolean Kind = "boolean"
	List    Kind = "string-list"
	Object  Kind = "object"
)

// Bot names the account that a channel with these values acts as, or is "" if
// they name none. The name may hold a secret.
func (t Type) Bot(value func(key string) string) string {
	identity, named := t.Name, false
	for _, field := range t.Fields {
		if field.Identity {
			identity += "\x00" + strings.TrimRight(value(field.Key), "/")
			named = named || value(field.Key) != "" && field.Kind != URL
		}
	}
	if !named {
		return ""
	}
	return identity
}

// Types lists the built-in channel types.
func Types() []Type {
	return []Type{telegram, slack, discord, dingTalk, feishu, weixin, weCom, qq, gitHub, gitLab, web}
}

// Names lists the names of the built-in types.
func Names() (names []string) {
	for _, t := range Types() {
		names = append(names, t.Name)
	}
	return names
}

// Find returns the built-in type of that name.
func Find(name string) (Type, bool) {
	types := Types()
	if i := slices.IndexFunc(types, func(t Type) bool { return t.Name == name }); i >= 0 {
		return types[i], true
	}
	return Type{}, false
}

var baseURL = Field{
	Key: "baseUrl", Label: "API address", Kind: URL, Identity: true,
	Description: "Replaces the platform's public API address.",
}
