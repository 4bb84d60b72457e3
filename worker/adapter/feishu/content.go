package feishu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// mention explains a placeholder, such as @_user_1, in a message's text.
type mention struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	// own is true if it names this bot.
	own bool
}

// node is a message's content or, in rich text, a piece of a line.
type node struct {
	Tag      string   `json:"tag"`
	Title    string   `json:"title"`
	Lines    [][]node `json:"content"`
	Text     string   `json:"text"`
	Href     string   `json:"href"`
	Language string   `json:"language"`
	User     string   `json:"user_id"`
	UserName string   `json:"user_name"`
	Emoji    string   `json:"emoji_type"`
	ImageKey string   `json:"image_key"`
	FileKey  string   `json:"file_key"`
	FileName string   `json:"file_name"`
}

// reader collects the text and the files of one message.
type reader struct {
	message chat.MessageID
	text    strings.Builder
	files   []chat.Attachment
}

func readContent(id chat.MessageID, kind, content string, mentions []mention) (string, []chat.Attachment, error) {
	r := reader{message: id}
	switch kind {
	case "interactive":
		r.card(json.NewDecoder(strings.NewReader(content)))
	case "text", "post", "image", "file", "audio", "media":
		var whole node
		if err := json.Unmarshal([]byte(content), &whole); err != nil {
			return "", nil, err
		}
		whole.Tag = kind
		r.node(whole)
	default:
		return "", nil, fmt.Errorf("a bot cannot read a message of the type %.40q", kind)
	}
	return strings.TrimSpace(spellOut(r.text.String(), mentions)), r.files, nil
}

func (r *reader) node(n node) {
	switch n.Tag {
	case "post":
		r.text.WriteString(n.Title)
		for _, line := range n.Lines {
			r.text.WriteByte('\n')
			for _, piece := range line {
				r.node(piece)
			}
		}
	case "a":
		r.text.WriteString(n.Text)
		if n.Href != n.Text {
			r.text.WriteString(" (" + n.Href + ")")
		}
	case "at":
		if !strings.HasPrefix(n.User, "@_") {
			n.User = "@" + n.UserName
		}
		r.text.WriteString(n.User)
	case "code_block":
		r.text.WriteString("```" + strings.ToLower(n.Language) + "\n" + strings.TrimSuffix(n.Text, "\n") + "\n```")
	case "emotion":
		r.text.WriteString("[" + n.Emoji + "]")
	case "image", "img":
		r.attach("image", n.ImageKey, "image.jpg", "image/jpeg")
	case "file":
		r.attach("file", n.FileKey, n.FileName, "")
	case "audio":
		r.attach("file", n.FileKey, "voice.opus", "audio/ogg")
	case "media":
		r.attach("file", n.FileKey, cmp.Or(n.FileName, "video.mp4"), "video/mp4")
	default:
		r.text.WriteString(n.Text)
	}
}

// attach refers to a file by the API path that serves it.
func (r *reader) attach(kind, key, name, mime string) {
	path := messagePath(r.message) + "/resources/" + url.PathEscape(key) + "?type=" + kind
	r.files = append(r.files, chat.Attachment{Ref: path, Name: name, MIME: mime})
}

// card takes a card's texts in their order, however its many layouts nest them:
// they are the strings under a few keys.
func (r *reader) card(tokens *json.Decoder) {
	var previous json.Token
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if text, ok := token.(string); ok && slices.Contains([]json.Token{"content", "text", "title", "tag"}, previous) {
			if previous != "tag" {
				r.text.WriteString(html.UnescapeString(text) + "\n")
			}
			token = nil // a value, such as the tag "text", is no key
		}
		previous = token
	}
}

// spellOut puts names for placeholders, and drops those of the bot.
func spellOut(text string, mentions []mention) string {
	if !strings.Contains(text, "@_") {
		return text
	}
	// The longest go first, or @_user_1 would match in @_user_10.
	slices.SortFunc(mentions, func(a, b mention) int { return len(b.Key) - len(a.Key) })
	var pairs []string
	for _, m := range mentions {
		switch {
		case m.Key == "":
		case m.own:
			pairs = append(pairs, m.Key+" ", "", m.Key, "")
		default:
			pairs = append(pairs, m.Key, "@"+m.Name)
		}
	}
	return strings.NewReplacer(append(pairs, "@_all", "@all")...).Replace(text)
}
