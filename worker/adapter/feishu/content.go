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
	Tag   string `json:"tag"`
	Title string `json:"title"`
	Lines []line `json:"content"`
	// Files are those of a rich text, which has them beside its lines.
	Files    []node `json:"files"`
	IsFolder bool   `json:"is_folder"`
	Text     string `json:"text"`
	Href     string `json:"href"`
	Language string `json:"language"`
	User     string `json:"user_id"`
	UserName string `json:"user_name"`
	Emoji    string `json:"emoji_type"`
	ImageKey string `json:"image_key"`
	FileKey  string `json:"file_key"`
	FileName string `json:"file_name"`
	// These are of a location.
	Place     string `json:"name"`
	Latitude  string `json:"latitude"`
	Longitude string `json:"longitude"`
}

type line []node

// UnmarshalJSON also takes a bare piece, since some rich texts come flat.
func (l *line) UnmarshalJSON(raw []byte) error {
	if raw[0] == '{' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	return json.Unmarshal(raw, (*[]node)(l))
}

// content is what a message holds.
type content struct {
	text  string
	files []chat.Attachment
	// unread has the kinds of what could not be read.
	unread []string
}

// reader collects the text and the files of one message.
type reader struct {
	message chat.MessageID
	text    strings.Builder
	files   []chat.Attachment
	unread  []string
}

func readContent(id chat.MessageID, kind, encoded string, mentions []mention) content {
	r := reader{message: id}
	switch kind {
	case "interactive":
		r.card(json.NewDecoder(strings.NewReader(encoded)))
	case "text", "post", "image", "file", "audio", "media", "location":
		whole, err := decodeNode(kind, []byte(encoded))
		if err != nil {
			return content{unread: []string{kind}}
		}
		r.node(whole)
	default:
		return content{unread: []string{kind}}
	}
	return content{strings.TrimSpace(spellOut(r.text.String(), mentions)), r.files, r.unread}
}

// decodeNode also takes a rich text that is wrapped in its language, as a program sends it.
func decodeNode(kind string, encoded []byte) (node, error) {
	var whole struct {
		node
		Chinese  *node `json:"zh_cn"`
		English  *node `json:"en_us"`
		Japanese *node `json:"ja_jp"`
	}
	err := json.Unmarshal(encoded, &whole)
	chosen := *cmp.Or(whole.Chinese, whole.English, whole.Japanese, &whole.node)
	if chosen.Tag = kind; len(chosen.Files) == 0 {
		chosen.Files = whole.Files
	}
	return chosen, err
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
		for _, file := range n.Files {
			file.Tag = "file"
			r.node(file)
		}
	case "location":
		fmt.Fprintf(&r.text, "Location: %s (%s, %s)", n.Place, n.Latitude, n.Longitude)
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
		if n.IsFolder { // No API serves one.
			r.unread = append(r.unread, "folder")
		} else {
			r.attach("file", n.FileKey, n.FileName, "")
		}
	case "audio":
		r.attach("file", n.FileKey, "voice.ogg", "audio/ogg")
	case "media":
		r.attach("file", n.FileKey, cmp.Or(n.FileName, "video.mp4"), "video/mp4")
	default:
		r.text.WriteString(n.Text)
	}
}

// attach refers to a file by the API path that serves it.
func (r *reader) attach(kind, key, name, mime string) {
	path := messagePath(r.message) + "/resources/" + url.PathEscape(key) + "?type=" + kind
	r.files = append(r.files, chat.Attachment{Ref: path, Name: name, MIME: mime, Voice: mime == "audio/ogg"})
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
