package slack

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

type file struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	MIME     string `json:"mimetype"`
	Subtype  string `json:"subtype"`
	Size     int64  `json:"size"`
	External bool   `json:"is_external"`
	URL      string `json:"url_private"`
}

func (f file) attachment() chat.Attachment {
	return chat.Attachment{Ref: f.ID, Name: f.Name, MIME: f.MIME, Size: f.Size, Voice: f.Subtype == "slack_audio"}
}

// attachment is a shared message, a pasted table or a link's preview.
type attachment struct {
	Shared     bool        `json:"is_share"`
	Author     chat.UserID `json:"author_id"`
	AuthorName string      `json:"author_name"`
	// TS is quoted for a shared message, and may be a bare number otherwise.
	TS     json.RawMessage `json:"ts"`
	Text   string          `json:"text"`
	Files  []file          `json:"files"`
	Blocks []pasted        `json:"blocks"`
	// Link is set for a preview, which Slack or an app added.
	Link    string `json:"from_url"`
	AppLink string `json:"app_unfurl_url"`
}

type pasted struct {
	Type string `json:"type"`
	// Rows are read only for a table: other blocks may give the name another shape.
	Rows json.RawMessage `json:"rows"`
}

// cell is a table's cell, or a piece of its rich text.
type cell struct {
	Text     string      `json:"text"`
	URL      string      `json:"url"`
	Number   json.Number `json:"value"`
	Elements []cell      `json:"elements"`
}

func (c cell) words() string {
	var text strings.Builder
	text.WriteString(cmp.Or(c.Text, c.URL, c.Number.String()))
	for _, piece := range c.Elements {
		text.WriteString(piece.words())
	}
	return text.String()
}

// table writes a table block as Markdown, and returns "" for any other.
func (p pasted) table() string {
	var rows [][]cell
	if p.Type != "table" || json.Unmarshal(p.Rows, &rows) != nil {
		return ""
	}
	escape := strings.NewReplacer("|", `\|`, "\n", " ")
	var lines []string
	for i, row := range rows {
		words := make([]string, len(row))
		for j, c := range row {
			words[j] = escape.Replace(c.words())
		}
		if lines = append(lines, "| "+strings.Join(words, " | ")+" |"); i == 0 {
			lines = append(lines, strings.Repeat("|---", len(row))+"|")
		}
	}
	return strings.Join(lines, "\n")
}

// addFiles adds a file that is kept elsewhere to the text, since Slack has only its link.
func addFiles(text *string, attachments *[]chat.Attachment, files []file) {
	for _, f := range files {
		if f.External {
			*text = strings.TrimSpace(*text + "\n" + f.Name + " (" + f.URL + ")")
		} else {
			*attachments = append(*attachments, f.attachment())
		}
	}
}

func (r *reader) addAttachment(e *chat.Envelope, a attachment) {
	quoted, _ := spell(a.Text, r.me)
	switch {
	case a.Shared && a.Author == r.me: // Slack's way to reply.
		e.Quote, e.Mentioned = &chat.Quote{ID: chat.MessageID(strings.Trim(string(a.TS), `"`)), Author: a.AuthorName, Text: quoted}, true
	case a.Shared:
		addFiles(&quoted, &e.Attachments, a.Files)
		e.Forwarded = append(e.Forwarded, chat.Quote{Author: a.AuthorName, Text: quoted})
	case a.Link == "" && a.AppLink == "":
		for _, block := range a.Blocks {
			if table := block.table(); table != "" {
				e.Text = strings.TrimSpace(e.Text + "\n\n" + table)
			} else {
				e.Unread = append(e.Unread, block.Type)
			}
		}
	}
}
