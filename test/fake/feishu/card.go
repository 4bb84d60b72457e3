package feishu

import (
	"encoding/json"
	"errors"
	"html"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// maxTables is the lowest number that users have found to work.
const maxTables = 3

// card is what a reader sees of one.
type card struct {
	lines    []string
	buttons  []chat.Button
	values   map[string]json.RawMessage // by a button's label
	tables   int
	editable bool
}

type component struct {
	Tag       string      `json:"tag"`
	Content   string      `json:"content"`
	Text      *component  `json:"text"`
	Columns   []component `json:"columns"`
	Elements  []component `json:"elements"`
	Behaviors []struct {
		Type  string          `json:"type"`
		Value json.RawMessage `json:"value"`
	} `json:"behaviors"`
}

func readCard(source string) (card, error) {
	var whole struct {
		Schema string `json:"schema"`
		Config struct {
			Shared bool `json:"update_multi"`
		} `json:"config"`
		Body component `json:"body"`
	}
	if json.Unmarshal([]byte(source), &whole) != nil || whole.Schema != "2.0" {
		return card{}, errors.New("ErrCode: 200621; ErrMsg: parse card json err")
	}
	c := card{editable: whole.Config.Shared, values: map[string]json.RawMessage{}}
	err := c.add(whole.Body.Elements)
	if c.tables > maxTables {
		err = errors.New("ErrCode: 11310; ErrMsg: card table number over limit")
	}
	return c, err
}

func (c *card) add(components []component) (err error) {
	for _, part := range components {
		labelled := part.Text != nil && part.Text.Tag == "plain_text"
		switch {
		case part.Tag == "markdown":
			err = c.addMarkdown(part.Content)
		case part.Tag == "div" && labelled:
			c.lines = append(c.lines, part.Text.Content)
		case part.Tag == "column_set" || part.Tag == "column":
			err = c.add(append(part.Columns, part.Elements...))
		case part.Tag == "button" && labelled && len(part.Behaviors) == 1 && part.Behaviors[0].Type == "callback":
			var value struct{ Command string }
			err = json.Unmarshal(part.Behaviors[0].Value, &value)
			c.buttons = append(c.buttons, chat.Button{Label: part.Text.Content, Command: value.Command})
			c.values[part.Text.Content] = part.Behaviors[0].Value
		default:
			err = errors.New("ErrCode: 200861; ErrMsg: unsupported tag " + part.Tag)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addMarkdown keeps the marks of emphasis, and resolves references outside code.
func (c *card) addMarkdown(source string) error {
	fenced := false
	for line := range strings.SplitSeq(source, "\n") {
		if fence := strings.HasPrefix(strings.TrimSpace(line), "```"); fence || fenced {
			fenced = fenced != fence
			c.lines = append(c.lines, line)
			continue
		}
		if strings.Contains(line, "|") && strings.Contains(line, "-") && strings.Trim(line, "|-: ") == "" {
			c.tables++
		}
		spans := strings.Split(line, "`")
		for i := 0; i < len(spans); i += 2 {
			if strings.Contains(spans[i], "![") && strings.Contains(spans[i], "](http") {
				return errors.New("ErrCode: 200570; ErrMsg: card contains invalid image keys")
			}
			spans[i] = html.UnescapeString(spans[i])
		}
		c.lines = append(c.lines, strings.Join(spans, "`"))
	}
	return nil
}
