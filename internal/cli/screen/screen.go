// Package screen is the command line's one way to and from a person. Whatever it
// prints has secrets masked and control characters escaped, since names, errors and
// IDs come from chats and agents.
package screen

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rivo/uniseg"

	"github.com/chanfleet/chanfleet/internal/logqueue"
	"github.com/chanfleet/chanfleet/internal/redact"
)

// Screen is a command's standard streams.
type Screen struct {
	// Secrets are masked in all output.
	Secrets *redact.Set

	in       *os.File
	lines    *bufio.Reader
	out, err io.Writer
}

// New returns a screen on those streams.
func New(in *os.File, out, err io.Writer) *Screen {
	return &Screen{Secrets: new(redact.Set), in: in, lines: bufio.NewReader(in), out: out, err: err}
}

// Say prints one line: a line break in it is escaped too.
func (s *Screen) Say(format string, args ...any) {
	fmt.Fprintln(s.out, s.clean(fmt.Sprintf(format, args...)))
}

// Explain prints a text of any number of lines. The later ones are indented, so
// that none can pass for another message.
func (s *Screen) Explain(lead, text string) { s.explain(s.out, lead, text) }

// Fail prints an error on standard error.
func (s *Screen) Fail(err error) { s.explain(s.err, "channel: ", err.Error()) }

func (s *Screen) explain(w io.Writer, lead, text string) {
	lead = s.clean(lead)
	for line := range strings.SplitSeq(s.Secrets.String(strings.TrimSpace(text)), "\n") {
		fmt.Fprintln(w, lead+escape(line))
		lead = strings.Repeat(" ", uniseg.StringWidth(lead))
	}
}

// Table prints aligned rows, the first being the heading. An empty cell shows a dash.
func (s *Screen) Table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	cleaned := make([][]string, len(rows))
	for i, row := range rows {
		cleaned[i] = slices.Repeat([]string{"-"}, len(row))
		for column, cell := range row {
			if cell != "" {
				cleaned[i][column] = s.clean(cell)
			}
			widths[column] = max(widths[column], uniseg.StringWidth(cleaned[i][column]))
		}
	}
	for _, row := range cleaned {
		for column, cell := range row[:len(row)-1] {
			row[column] = cell + strings.Repeat(" ", widths[column]-uniseg.StringWidth(cell))
		}
		fmt.Fprintln(s.out, strings.Join(row, "  "))
	}
}

// JSON prints a value on one line. The escapes are JSON's own, so no data is lost.
func (s *Screen) JSON(value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(s.out, s.clean(string(data)))
	}
	return err
}

// Log returns a logger on standard error, which a reader that stalls cannot hold up.
func (s *Screen) Log(level slog.Level) (log *slog.Logger) {
	out := logqueue.New(s.err, func(lines int) { log.Warn(logqueue.Dropped, "lines", lines) })
	return slog.New(slog.NewTextHandler(s.Secrets.Writer(out), &slog.HandlerOptions{Level: level}))
}

func (s *Screen) clean(text string) string { return escape(s.Secrets.String(text)) }

// escape spells out what could move the cursor, hide text or reorder it.
func escape(text string) string {
	const joiner = '\u200d' // It holds emoji together.
	var out strings.Builder
	for _, r := range text {
		if r == joiner || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// Command joins words into a line that a shell reads back as those words.
func Command(words ...string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./=:@+,", r)
	}
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, special) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
