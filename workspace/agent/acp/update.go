package acp

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"
)

// The kinds of update that Chanfleet understands.
const (
	UpdateMessage     = "agent_message_chunk"
	UpdateUserMessage = "user_message_chunk"
	UpdateThought     = "agent_thought_chunk"
	UpdateInfo        = "session_info_update"
	UpdateTool        = "tool_call"
	UpdateToolChange  = "tool_call_update"
	UpdatePlan        = "plan"
	UpdateUsage       = "usage_update"
	UpdateMode        = "current_mode_update"
	UpdateOptions     = "config_option_update"
)

// Update is news from a session, of any kind. Its methods decode on demand.
type Update struct {
	Session string
	Kind    string
	// Raw is the update as the agent wrote it.
	Raw string
	// Cut says that the update was too long to read. Raw is then empty.
	Cut bool
	// Mark may also come alone, with no Kind and no Raw.
	Mark Mark
}

func parseUpdate(params string, cut bool) Update {
	u := Update{Cut: cut}
	gjson.Parse(params).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "sessionId":
			u.Session = value.Str
		case "update":
			u.Raw = value.Raw
		}
		return true
	})
	u.Kind = gjson.Get(u.Raw, "sessionUpdate").Str
	if cut {
		u.Raw = ""
	}
	return u
}

// Content returns a message chunk's content, with valid UTF-8.
func (u Update) Content() Block {
	content := gjson.Get(u.Raw, "content")
	if text := content.Get("text"); text.Exists() {
		return Text(strings.ToValidUTF8(text.Str, "\uFFFD"))
	}
	kind := own(content.Get("type"))
	if kind == "resource" {
		content = content.Get("resource")
	}
	data, err := base64.StdEncoding.DecodeString(cmp.Or(content.Get("data").Str, content.Get("blob").Str))
	if err != nil {
		data = nil
	}
	return Block{
		Type: kind, Text: own(content.Get("text")), Data: data,
		Mime: own(content.Get("mimeType")), URI: own(content.Get("uri")), Name: cmp.Or(own(content.Get("title")), own(content.Get("name"))),
	}
}

// own returns a string as valid UTF-8 that does not keep its line in memory.
func own(value gjson.Result) string {
	return strings.Clone(strings.ToValidUTF8(value.Str, "\uFFFD"))
}

// MessageID tells the chunks of one message from those of the next. It may be empty.
func (u Update) MessageID() string {
	if !strings.Contains(u.Raw, `"messageId"`) {
		return ""
	}
	return own(gjson.Get(u.Raw, "messageId"))
}
