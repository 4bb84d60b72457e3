package media

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/chanfleet/chanfleet/internal/confine"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/filestore"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
)

// Sender attaches the files that an answer points to. It copies each one, so that
// what is sent is what was checked.
type Sender struct {
	Env   env.Env
	Files *filestore.Store
	Home  home.Home
	// Root is the channel's own workspace.
	Root string
	// Limit is the platform's; 0 if it takes no files.
	Limit int64
}

// AttachFiles adds the files to an answer, and a line for each that cannot go.
func (s Sender) AttachFiles(t *turn.Turn, answer *outbox.Message) {
	var paths []string
	answer.Text, paths = references(answer.Text)
	var inline []*agentpb.Output
	for _, output := range t.Outputs() {
		if len(output.GetData()) > 0 {
			inline = append(inline, output)
		} else if path, ok := localPath(output.GetUri()); ok {
			paths = append(paths, path)
		}
	}
	var refused []string
	note := func(name string, err error) {
		if err != nil {
			refused = append(refused, s.notSent(name, err))
		}
	}
	seen, untried := map[string]bool{}, 0
	for _, path := range paths {
		switch {
		case seen[path]:
		case len(refused) < maxFiles:
			note(filepath.Base(path), s.addFile(t, t.ID, answer, path))
		default:
			untried++
		}
		seen[path] = true
	}
	if untried > 0 {
		refused = append(refused, s.Env.T("%d more files were not sent.", untried))
	}
	for _, output := range inline {
		name := nameOf(output)
		note(name, s.add(t.ID, answer, name, bytes.NewReader(output.GetData())))
	}
	if notes := strings.Join(refused, "\n"); strings.TrimSpace(answer.Text) == "" {
		answer.Text = notes
	} else {
		answer.Footer = notes
	}
}

// nameOf names content that came within the answer: by its URI, or else by its type, as in audio.wav.
func nameOf(output *agentpb.Output) string {
	if uri, err := url.Parse(output.GetUri()); err == nil && strings.Trim(uri.Path, "/") != "" {
		return filepath.Base(uri.Path)
	}
	kind, _, _ := strings.Cut(output.GetMime(), ";")
	kind, _, _ = strings.Cut(kind, "+")
	return cmp.Or(strings.ReplaceAll(kind, "/", "."), "file")
}

// Attach adds one of a turn's files to a message that key names, or fails with a turn.Refusal.
func (s Sender) Attach(t *turn.Turn, key, path string, to *outbox.Message) error {
	if err := s.addFile(t, key, to, path); err != nil {
		return turn.Refusal(s.notSent(filepath.Base(path), err))
	}
	return nil
}

func (s Sender) notSent(name string, err error) string {
	return s.Env.T("%s was not sent: %s.", render.Span(name), explain(s.Env, err, lang.Text("it could not be read")))
}

func (s Sender) addFile(t *turn.Turn, key string, answer *outbox.Message, path string) error {
	folder := t.Conversation.Folder(s.Root)
	resolved, err := confine.Resolve(s.Home, folder, path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	inner, err := filepath.Rel(folder, resolved)
	if err != nil {
		return err
	}
	// The root holds even if a link is swapped in now, and a FIFO must not block.
	file, err := root.OpenFile(inner, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return reason(lang.Text("there is no such file"))
	} else if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return reason(lang.Text("it is not a file"))
	}
	return s.add(key, answer, filepath.Base(path), file)
}

func (s Sender) add(key string, answer *outbox.Message, name string, content io.Reader) error {
	switch {
	case s.Limit == 0:
		return reason(lang.Text("this platform takes no files"))
	case len(answer.Files) == maxFiles:
		return errTooMany
	}
	path := s.Files.Path(name, s.Env.Channel, key, strconv.Itoa(len(answer.Files)))
	content = s.Env.Secrets.Guard(content, reason(lang.Text("it holds one of Chanfleet's secrets")))
	content = redact.Forbid(content, confine.PrivateKeyMarks(), reason(lang.Text("it holds a private key")))
	if err := s.Files.Save(path, content, min(s.Limit, filestore.MaxFileSize)); err != nil {
		return err
	}
	file, err := filestore.Describe(path)
	if err != nil {
		return err
	}
	if file.Size == 0 {
		return reason(lang.Text("it is empty"))
	}
	// The chat sees the real name, but for what could disguise it or break a header.
	file.Name = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || r == '"' || r == '\\' {
			return '_'
		}
		return r
	}, name)
	if kind, isImage := strings.CutPrefix(file.MIME, "image/"); isImage && filepath.Ext(file.Name) == "" {
		file.Name += "." + kind
	}
	answer.Files = append(answer.Files, file)
	return nil
}

// references finds the files that a text asks to send: an image with a local
// path, or a line "[FILE: path]" or "[IMAGE: path]", which is taken out. A plain
// link is not one, since agents link to source files all the time.
func references(text string) (rest string, paths []string) {
	if strings.Contains(text, "![") {
		for _, link := range render.Links(text) {
			if path, ok := localPath(link.Dest); ok && link.Image {
				paths = append(paths, path)
			}
		}
	}
	if !strings.Contains(text, "[FILE:") && !strings.Contains(text, "[IMAGE:") {
		return text, paths
	}
	var kept strings.Builder
	fence := ""
	for line := range strings.Lines(text) {
		fence = render.OpenFence(fence + line)
		marker, path, _ := strings.Cut(strings.TrimRight(line, " \r\n"), ":")
		if path, closed := strings.CutSuffix(path, "]"); closed && fence == "" && (marker == "[FILE" || marker == "[IMAGE") {
			paths = append(paths, strings.TrimSpace(path))
		} else {
			kept.WriteString(line)
		}
	}
	return kept.String(), paths
}

func localPath(reference string) (string, bool) {
	parsed, err := url.Parse(reference)
	if err != nil || parsed.Host != "" || parsed.Scheme != "" && parsed.Scheme != "file" {
		return "", false
	}
	return parsed.Path, parsed.Path != ""
}
