// Package lang translates what the bot says. The English text is the key, and each
// package's translations are a JSON file in the language's folder.
package lang

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"sync"
)

// Language is a channel's "language" setting. The zero value speaks English.
type Language string

// The languages.
const (
	English Language = "en"
	Chinese Language = "zh-CN"
)

//go:embed zh-CN/*.json
var files embed.FS

// chinese is read on first use, so that an English bot does not pay for it.
var chinese = sync.OnceValue(func() map[string]string {
	texts := map[string]string{}
	names, _ := fs.Glob(files, string(Chinese)+"/*.json") // The pattern is valid.
	for _, name := range names {
		content, _ := files.ReadFile(name) // Glob has just listed it.
		if err := json.Unmarshal(content, &texts); err != nil {
			panic(name + ": " + err.Error())
		}
	}
	return texts
})

// T translates a format and fills it in. A translation can reorder with %[2]s.
func (l Language) T(format string, args ...any) string {
	return fmt.Sprintf(l.Of(Text(format)), args...)
}

// Text is English that is kept for later, when the language is known.
type Text string

// Of translates a text. A test finds the literals that are given to T or converted to Text.
func (l Language) Of(text Text) string {
	if l == Chinese {
		if translated, ok := chinese()[string(text)]; ok {
			return translated
		}
	}
	return string(text)
}
