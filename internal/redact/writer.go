package redact

import "io"

// Writer masks secrets in what is written to w. Each Write must hold whole
// lines, as those of log/slog do.
func (s *Set) Writer(w io.Writer) io.Writer { return writer{s, w} }

type writer struct {
	secrets *Set
	out     io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.out, w.secrets.String(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
