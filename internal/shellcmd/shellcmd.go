// Package shellcmd reads plain shell commands, and matches them against the patterns
// that let them run unasked.
package shellcmd

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// maxLength keeps the parser's time and depth small. A longer command is not plain.
const maxLength = 4 << 10

// ErrPattern means that a text is no pattern.
var ErrPattern = errors.New("a pattern is one plain command, with * only at its end")

// Words returns the program and the arguments of a plain command. It returns nil if the
// shell would do anything else: a second command, a substitution, a redirection or an
// assignment.
func Words(command string) []string {
	command = strings.Trim(command, " \n")
	if len(command) > maxLength || strings.ContainsFunc(command, unicode.IsControl) {
		return nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 || len(file.Last) > 0 {
		return nil
	}
	statement := file.Stmts[0]
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns)+len(statement.Redirs)+len(statement.Comments) > 0 || statement.Background || statement.Negated {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		if syntax.SplitBraces(word); !literal(word.Parts, &words[i]) {
			return nil
		}
	}
	return words
}

// literal adds the parts' text to word, and reports whether they are only text.
func literal(parts []syntax.WordPart, word *string) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			*word += part.Value
		case *syntax.SglQuoted:
			if *word += part.Value; part.Dollar {
				return false
			}
		case *syntax.DblQuoted:
			if part.Dollar || !literal(part.Parts, word) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// Pattern is a plain command that may end in "*". As a word of its own, that stands for
// any further arguments. Otherwise it stands for the rest of the last word.
type Pattern struct{ words []string }

// ParsePattern fails with ErrPattern. A pattern has to name its program.
func ParsePattern(text string) (Pattern, error) {
	words := Words(text)
	if len(words) == 0 || strings.Contains(words[0], "*") || strings.Contains(strings.TrimSuffix(strings.Join(words, " "), "*"), "*") {
		return Pattern{}, ErrPattern
	}
	return Pattern{words}, nil
}

// Covers takes the result of Words.
func (p Pattern) Covers(words []string) bool {
	last := len(p.words) - 1
	if last < 0 || len(words) < last || !slices.Equal(words[:last], p.words[:last]) {
		return false
	}
	prefix, open := strings.CutSuffix(p.words[last], "*")
	switch {
	case open && prefix == "":
		return true
	case len(words) != last+1:
		return false
	case open:
		folder := prefix[:strings.LastIndexByte(prefix, '/')+1]
		return strings.HasPrefix(words[last], prefix) && !slices.ContainsFunc(strings.Split(words[last][len(folder):], "/"), mayLeadUp)
	}
	return words[last] == prefix
}

// mayLeadUp reports whether a shell can make ".." of a name, which would lead out of the
// folder that a pattern names. Some let a glob such as ".?" match it.
func mayLeadUp(name string) bool {
	name = strings.ReplaceAll(name, `\`, "")
	return name == ".." || strings.HasPrefix(name, ".") && strings.ContainsAny(name, "*?[")
}
