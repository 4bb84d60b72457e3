package screen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// ErrCancelled means that the person gave up, by Ctrl-C or Ctrl-D.
var ErrCancelled = errors.New("cancelled")

// Attended reports whether a person can answer. A job in the background would be
// stopped for reading the terminal.
func (s *Screen) Attended() bool {
	foreground, err := unix.IoctlGetInt(int(s.in.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}

// Input reads standard input to its end, and refuses more than limit bytes.
func (s *Screen) Input(ctx context.Context, limit int) (string, error) {
	return await(ctx, func() (string, error) {
		data, err := io.ReadAll(io.LimitReader(s.lines, int64(limit)+1))
		if len(data) > limit {
			return "", fmt.Errorf("standard input is longer than %d bytes, which is the limit", limit)
		}
		return strings.TrimPrefix(string(data), "\ufeff"), err
	})
}

// Ask reads one line. An empty one means usual.
func (s *Screen) Ask(ctx context.Context, question, usual string) (string, error) {
	if s.drawsForms() {
		return s.askInForm(ctx, question, usual)
	}
	if usual != "" {
		question += " [" + usual + "]"
	}
	answer, err := s.line(ctx, question+": ")
	return cmp.Or(answer, usual), err
}

// Confirm asks until it gets a yes or a no. An empty line is a no. It is never a form,
// which would end at the "y" and leave the Enter to answer the next question.
func (s *Screen) Confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := s.line(ctx, question+" [y/N] ")
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true, nil
		case "", "n", "no":
			return false, err
		}
	}
}

// Choose asks for one of the options, by number or name, and returns its index.
func (s *Screen) Choose(ctx context.Context, question string, options []string) (int, error) {
	if s.drawsForms() {
		return s.chooseInForm(ctx, question, options)
	}
	for i, option := range options {
		s.Say("  %2d  %s", i+1, option)
	}
	for {
		answer, err := s.Ask(ctx, question, "1")
		if err != nil {
			return 0, err
		}
		if n, _ := strconv.Atoi(answer); n >= 1 && n <= len(options) {
			return n - 1, nil
		}
		if i := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, answer) }); i >= 0 {
			return i, nil
		}
		s.Say("Type a number from 1 to %d.", len(options))
	}
}

// Secret reads one line from the terminal without showing it.
func (s *Screen) Secret(ctx context.Context, question string) (string, error) {
	if s.drawsForms() {
		return s.secretInForm(ctx, question)
	}
	// The echo goes off before the question shows, so that a quick paste is hidden too.
	fd := int(s.in.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, before) //nolint:errcheck // It fails only if the terminal is gone.
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{s.in, s.err}, "")
	answer, err := await(ctx, func() (string, error) { return terminal.ReadPassword(s.clean(question) + " (hidden): ") })
	return strings.TrimSpace(answer), err
}

func (s *Screen) line(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(s.err, s.clean(prompt))
	answer, err := await(ctx, func() (string, error) { return s.lines.ReadString('\n') })
	return strings.TrimSpace(answer), err
}

// await leaves the read behind when ctx ends, since it cannot be cancelled.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		if !errors.Is(err, io.EOF) {
			return text, err
		}
	case <-ctx.Done():
	}
	return "", ErrCancelled
}
