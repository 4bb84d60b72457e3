package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// A longer post is cut, and a longer update refused.
	maxPost    = 40_000
	maxUpdate  = 4000
	maxSection = 3000
)

type block struct {
	Type string
	Text struct {
		Type, Text string
	}
	Action   string `json:"action_id"`
	Value    string
	Elements []block
}

func within(text string, most int) bool { return text != "" && utf8.RuneCountInString(text) <= most }

// compose fills in what a call shows, and returns an error code or "".
func (s *Server) compose(r *http.Request, m *fake.Message) string {
	var blocks []block
	if json.Unmarshal([]byte(cmp.Or(r.FormValue("blocks"), "[]")), &blocks) != nil {
		return "invalid_blocks_format"
	}
	text := []rune(r.FormValue("text"))
	source, marked := string(text[:min(len(text), maxPost)]), r.FormValue("mrkdwn") != "false"
	for _, b := range blocks {
		if b.Type == "section" && within(b.Text.Text, maxSection) { // it takes the text's place
			source, marked = b.Text.Text, b.Text.Type == "mrkdwn"
		} else if m.Buttons = buttons(b); m.Buttons == nil {
			return "invalid_blocks"
		}
	}
	if source == "" {
		return "no_text"
	}
	if strings.Contains(source, "<@") || strings.Contains(source, "<!") {
		s.Pings.Add(1)
	}
	m.Source, m.Text = source, display(source, marked)
	return ""
}

// buttons returns nil unless b is a valid block of them.
func buttons(b block) (found []chat.Button) {
	for i, e := range b.Elements {
		repeated := slices.ContainsFunc(b.Elements[:i], func(other block) bool { return other.Action == e.Action })
		if b.Type != "actions" || i >= 25 || e.Type != "button" || e.Text.Type != "plain_text" || !within(e.Text.Text, 75) || repeated {
			return nil
		}
		found = append(found, chat.Button{Label: e.Text.Text, Command: e.Value})
	}
	return found
}

// markup matches a code block, inline code, a labelled link or bold text.
var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)```\n?(.*?)\n?```|`([^`\n]+)`|<[a-z]+:[^|>]+\\|([^>]*)>|\\B\\*([^*\n]+)\\*\\B")
})

// display is what a reader sees.
func display(source string, marked bool) string {
	if marked {
		source = markup().ReplaceAllString(source, "$1$2$3$4")
	}
	return strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(source)
}

func (s *Server) post(r *http.Request, in fake.Place) Fields {
	m := fake.Message{In: in}
	if code := s.compose(r, &m); code != "" {
		return failure(code)
	}
	metadata := json.RawMessage(cmp.Or(r.FormValue("metadata"), "null"))
	if !json.Valid(metadata) {
		return failure("invalid_metadata_format")
	}
	if r.FormValue("unfurl_links") != "false" || r.FormValue("unfurl_media") != "false" {
		s.Unfurls.Add(1)
	}
	m, _ = s.Post(m)
	s.metadata.Store(m.ID, metadata)
	s.Push(fake.Event{ID: m.ID, Inbound: fake.Inbound{In: in}, Native: shown(m)}) // the bot hears itself
	return Fields{"channel": ConversationID(in), "ts": m.ID, "message": shown(m)}
}

func (s *Server) update(r *http.Request, in fake.Place) Fields {
	m, exists := s.Find(chat.MessageID(r.FormValue("ts")))
	if !exists || m.In.Chat != in.Chat {
		return failure("message_not_found")
	}
	if utf8.RuneCountInString(r.FormValue("text")) > maxUpdate {
		return failure("msg_too_long")
	}
	if r.Form.Has("blocks") {
		m.Buttons = nil
	}
	if code := s.compose(r, &m); code != "" {
		return failure(code)
	}
	s.Edit(m.ID, func(old *fake.Message) { old.Source, old.Text, old.Buttons = m.Source, m.Text, m.Buttons })
	return Fields{"channel": ConversationID(in), "ts": m.ID, "text": m.Source}
}

func (s *Server) delete(r *http.Request, in fake.Place) Fields {
	m, exists := s.Find(chat.MessageID(r.FormValue("ts")))
	if !exists || m.In.Chat != in.Chat || !s.Delete(m.ID) {
		return failure("message_not_found")
	}
	return Fields{"channel": ConversationID(in), "ts": m.ID}
}

// history lists the messages in a conversation, or those in the thread that ts names, with its first.
func (s *Server) history(r *http.Request, in fake.Place) Fields {
	in.Thread = chat.ThreadID(r.FormValue("ts"))
	listed := []Fields{}
	for _, m := range s.Messages(in) {
		fields := shown(m)
		if all := r.FormValue("include_all_metadata"); all == "true" || all == "1" {
			fields["metadata"], _ = s.metadata.Load(m.ID)
		}
		listed = append(listed, fields)
	}
	for _, e := range s.Since(0) {
		written := e.From.ID != "" && e.Under == nil && e.Replaces == "" && !swallowed(e)
		if written && e.In.Chat == in.Chat && (e.In.Thread == in.Thread || string(e.ID) == string(in.Thread)) {
			listed = append(listed, s.message(e))
		}
	}
	slices.SortFunc(listed, func(a, b Fields) int { return cmp.Compare(fmt.Sprint(a["ts"]), fmt.Sprint(b["ts"])) })
	if in.Thread == "" {
		slices.Reverse(listed)
	}
	return Fields{"messages": listed, "has_more": false}
}
