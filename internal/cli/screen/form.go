package screen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"charm.land/huh/v2"
	"golang.org/x/term"
)

// drawsForms reports whether the terminal can move its cursor. One that cannot gets
// line prompts: huh's own would take Ctrl-D for the default answer, and ignore Ctrl-C.
func (s *Screen) drawsForms() bool {
	out, isFile := s.err.(*os.File)
	if kind := os.Getenv("TERM"); kind == "" || kind == "dumb" || !isFile {
		return false
	}
	width, _, err := term.GetSize(int(out.Fd()))
	return err == nil && width > 0
}

// form runs one field. That leaves nothing on the screen, so the answer is then shown.
func (s *Screen) form(ctx context.Context, question string, field huh.Field, answer func() string) error {
	err := huh.NewForm(huh.NewGroup(field)).WithInput(s.in).WithOutput(s.err).WithTheme(huh.ThemeFunc(huh.ThemeBase16)).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) || ctx.Err() != nil {
		return ErrCancelled
	}
	if err == nil {
		fmt.Fprintln(s.err, s.clean(question+": "+answer()))
	}
	return err
}

func (s *Screen) askInForm(ctx context.Context, question, usual string) (answer string, err error) {
	err = s.form(ctx, question, huh.NewInput().Title(s.clean(question)).Placeholder(s.clean(usual)).Value(&answer), func() string {
		answer = cmp.Or(strings.TrimSpace(answer), usual)
		return answer
	})
	return answer, err
}

func (s *Screen) secretInForm(ctx context.Context, question string) (answer string, err error) {
	err = s.form(ctx, question, huh.NewInput().Title(s.clean(question)).EchoMode(huh.EchoModePassword).Value(&answer), func() string { return "(hidden)" })
	return strings.TrimSpace(answer), err
}

func (s *Screen) chooseInForm(ctx context.Context, question string, options []string) (chosen int, err error) {
	list := make([]huh.Option[int], len(options))
	for i, option := range options {
		list[i] = huh.NewOption(s.clean(option), i)
	}
	err = s.form(ctx, question, huh.NewSelect[int]().Title(s.clean(question)).Options(list...).Value(&chosen), func() string { return options[chosen] })
	return chosen, err
}
