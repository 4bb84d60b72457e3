package discord

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/gateway"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxText   = 2000
	maxNonce  = 25
	maxUpload = 10 << 20

	suppressEmbeds        = 1 << 2
	suppressNotifications = 1 << 12
)

type draft struct {
	Content      string
	Flags        int
	Nonce        string
	EnforceNonce bool                      `json:"enforce_nonce"`
	Mentions     *struct{ Parse []string } `json:"allowed_mentions"`
	Reference    *struct {
		ID chat.MessageID `json:"message_id"`
	} `json:"message_reference"`
	Components []struct {
		Type       int
		Components []struct {
			Type, Style int
			Label       string
			ID          string `json:"custom_id"`
		}
	}

	file    *fake.File
	buttons []chat.Button
}

func isUpload(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data")
}

func (d *draft) read(r *http.Request) error {
	if !isUpload(r) {
		if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			return errors.New("Content-Type")
		}
		return errors.Join(json.NewDecoder(r.Body).Decode(d), d.check())
	}
	body, header, err := r.FormFile("files[0]")
	if err != nil {
		return err
	}
	defer body.Close()
	d.file = &fake.File{Name: header.Filename, MIME: header.Header.Get("Content-Type")}
	d.file.Data, err = io.ReadAll(body)
	return errors.Join(err, json.Unmarshal([]byte(r.FormValue("payload_json")), d), d.check())
}

func (d *draft) check() error {
	if utf8.RuneCountInString(d.Content) > maxText || len(d.Nonce) > maxNonce || len(d.Components) > 5 {
		return errors.New("content, nonce or components is too long")
	}
	for _, row := range d.Components {
		if row.Type != 1 || len(row.Components) == 0 || len(row.Components) > 5 {
			return errors.New("a row must have 1 to 5 components")
		}
		for _, b := range row.Components {
			repeated := slices.ContainsFunc(d.buttons, func(other chat.Button) bool { return other.Command == b.ID })
			if b.Type != 2 || b.Style < 1 || b.Style > 4 || utf8.RuneCountInString(b.Label) > 80 || b.ID == "" || len(b.ID) > 100 || repeated {
				return errors.New("a button is invalid")
			}
			d.buttons = append(d.buttons, chat.Button{Label: b.Label, Command: b.ID})
		}
	}
	return nil
}

// take reads a message, and returns a zero Answer unless it is refused.
func (s *Server) take(r *http.Request) (d draft, refusal gateway.Answer) {
	switch err := d.read(r); {
	case err != nil:
		return d, invalid(err.Error())
	case d.file != nil && len(d.file.Data) > maxUpload:
		return d, gateway.Failure(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
	case d.file == nil && strings.TrimSpace(d.Content) == "":
		return d, gateway.Failure(http.StatusBadRequest, 50006, "Cannot send an empty message")
	case d.Reference != nil && s.options.NoHistory:
		return d, gateway.Failure(http.StatusForbidden, 160002, "Cannot reply without permission to read message history")
	}
	if d.Mentions == nil || len(d.Mentions.Parse) > 0 {
		s.Pings.Add(1)
	}
	if d.Flags&suppressEmbeds == 0 {
		s.Unfurls.Add(1)
	}
	return d, refusal
}

func (s *Server) create(r *http.Request, in fake.Place) gateway.Answer {
	d, refusal := s.take(r)
	if refusal.Status != 0 {
		return refusal
	}
	m := fake.Message{In: in, Source: d.Content, Text: display(d.Content), Buttons: d.buttons, File: d.file, Silent: d.Flags&suppressNotifications != 0}
	if d.EnforceNonce {
		m.Key = d.Nonce
	}
	if d.Reference != nil {
		m.ReplyTo = d.Reference.ID
	}
	m, fresh := s.Post(m)
	if fresh {
		s.echo(m)
	}
	return gateway.OK(shown(m))
}

func unknownMessage() gateway.Answer {
	return gateway.Failure(http.StatusNotFound, 10008, "Unknown Message")
}

func (s *Server) edit(r *http.Request, in fake.Place) gateway.Answer {
	d, refusal := s.take(r)
	if refusal.Status != 0 {
		return refusal
	}
	m, exists := s.Find(chat.MessageID(r.PathValue("id")))
	if !exists || m.In != in {
		return unknownMessage()
	}
	s.Edit(m.ID, func(edited *fake.Message) {
		edited.Source, edited.Text = d.Content, display(d.Content)
		if d.Components != nil {
			edited.Buttons = d.buttons
		}
		m = *edited
	})
	return gateway.OK(shown(m))
}

func (s *Server) delete(r *http.Request, in fake.Place) gateway.Answer {
	if m, exists := s.Find(chat.MessageID(r.PathValue("id"))); !exists || m.In != in || !s.Delete(m.ID) {
		return unknownMessage()
	}
	return noContent()
}

// markup matches an escape, a code block, inline code or a mark. Discord has no HTML.
var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)\\\\([[:punct:]])|```(?:[\\w+#-]*\n)?(.*?)\n?```|`([^`]+)`|\\*+|~~|\\|\\|")
})

// display is what a reader sees.
func display(content string) string { return markup().ReplaceAllString(content, "$1$2$3") }
