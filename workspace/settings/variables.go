package settings

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/joho/godotenv"
)

// Variables are what $NAME can refer to. An earlier layer wins.
type Variables []map[string]string

// TokenVariables names the variables that may hold the daemon's own token, in
// order of precedence. They never expand, and reach no child process.
func TokenVariables() []string {
	return []string{"CHANFLEET_TOKEN", "QWEN_SERVER_TOKEN", "QWEN_DAEMON_TOKEN"}
}

func (v Variables) lookup(name string) (string, bool) {
	if slices.Contains(TokenVariables(), name) {
		return "", false
	}
	for _, layer := range v {
		if value, ok := layer[name]; ok {
			return value, true
		}
	}
	return "", false
}

// Expand replaces the references to variables that are set, and keeps the others.
func (v Variables) Expand(text string) string {
	var out strings.Builder
	done := 0
	for ref := range references(text) {
		if value, ok := v.lookup(ref.name); ok {
			out.WriteString(text[done:ref.start])
			out.WriteString(value)
			done = ref.end
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// reference is one $NAME or ${NAME} in a text.
type reference struct {
	name       string
	start, end int
}

func references(text string) iter.Seq[reference] {
	return func(yield func(reference) bool) {
		for start := range len(text) {
			if text[start] != '$' {
				continue
			}
			rest, braced := strings.CutPrefix(text[start+1:], "{")
			after := strings.TrimLeftFunc(rest, isNameRune)
			name := rest[:len(rest)-len(after)]
			if braced {
				after, braced = strings.CutPrefix(after, "}")
				if !braced {
					continue
				}
			}
			if name != "" && !yield(reference{name, start, len(text) - len(after)}) {
				return
			}
		}
	}
}

// References names the variables that the file's text refers to, even if it does not parse.
func (s Source) References() (names []string) {
	text, _ := s.text() // Unreadable text refers to nothing.
	for ref := range references(string(text)) {
		names = append(names, ref.name)
	}
	return names
}

// soleReference returns the variable's name if text is one reference and no more.
func soleReference(text string) (string, bool) {
	for ref := range references(text) {
		return ref.name, ref.start == 0 && ref.end == len(text)
	}
	return "", false
}

func isNameRune(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// ParseEnv reads a dotenv file. A $ in a value is an ordinary character, as it is
// for Qwen Code, so that no password is silently cut short.
func ParseEnv(source Source) (map[string]string, error) {
	text, err := source.text()
	if err != nil || len(text) == 0 {
		return nil, err
	}
	if variables, ok := parseEnv(text); ok {
		return variables, nil
	}
	// The library's error quotes the file's content, and has no line.
	return nil, Problem{File: source.Path, Line: badEnvLine(text),
		Message: "is not NAME=value; close its quotes, or start the line with # to make it a comment"}
}

// envComment matches a statement with a quoted value as $1, or else one that ends in a
// comment, with all before the comment as $2.
var envComment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([\w. \t]+=[ \t]*(?:"(?:\\"|[^"])*"|'[^']*'))|^([\w. \t]+=.*?)[ \t]+#.*`)
})

func parseEnv(text []byte) (map[string]string, bool) {
	// The library takes the comment after an empty value for the value, and starts others at the last #.
	text = envComment().ReplaceAll(text, []byte("$1$2"))
	// The library always expands, so $ is hidden from it as NUL, which text cannot hold.
	variables, err := godotenv.UnmarshalBytes(append(bytes.ReplaceAll(text, []byte("$"), []byte{0}), '\n'))
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	_, unnamed := variables[""]
	return variables, err == nil && !unnamed
}

// badEnvLine finds the first line at which no statement starts.
func badEnvLine(text []byte) int {
	const longestStatement = 100 // lines, enough for a quoted PEM key
	lines := slices.Collect(bytes.Lines(text))
	start := 0
	for end := 1; end <= len(lines) && end-start <= longestStatement; end++ {
		if _, ok := parseEnv(bytes.Join(lines[start:end], nil)); ok {
			start = end
		}
	}
	return start + 1
}
