package qq

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/gateway"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxText  = 2000
	maxLabel = 10
	// typingMessage shows nothing but a signal, and only in a direct chat.
	typingMessage = 6
)

var hostName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w\.[a-z]{2,}`) })

type draft struct {
	Type     int `json:"msg_type"`
	Content  string
	Markdown struct{ Content string }
	Media    struct {
		Info string `json:"file_info"`
	}
	Keyboard *keyboard
	Message  chat.MessageID `json:"msg_id"`
	Press    chat.MessageID `json:"event_id"`
	Seq      uint32         `json:"msg_seq"`
}

type keyboard struct {
	Content struct {
		Rows []struct {
			Buttons []struct {
				Look   struct{ Label string } `json:"render_data"`
				Action struct {
					Type       int
					Data       string
					Permission struct{ Type int }
				}
			}
		}
	}
}

// buttons lists those that anyone can press and that call back, or nil if they break a limit.
func (k *keyboard) buttons() (buttons []chat.Button) {
	for _, row := range k.Content.Rows {
		if len(k.Content.Rows) > 5 || len(row.Buttons) > 5 {
			return nil
		}
		for _, b := range row.Buttons {
			if utf8.RuneCountInString(b.Look.Label) > maxLabel {
				return nil
			}
			if b.Action.Type == 1 && b.Action.Permission.Type == 2 {
				buttons = append(buttons, chat.Button{Label: b.Look.Label, Command: b.Action.Data})
			}
		}
	}
	return buttons
}

type upload struct {
	file  fake.File
	group bool
}

func (s *Server) send(r *http.Request, in fake.Place) gateway.Answer {
	var d draft
	if json.NewDecoder(r.Body).Decode(&d) != nil {
		return invalid(40011000, "请求数据异常")
	}
	if d.Type == typingMessage && !in.Group {
		s.Check(fake.Typing, in.Chat)
		return gateway.OK(Fields{})
	}
	m, refused := s.compose(d, in)
	if refused.Status == 0 {
		refused = s.admit(d, in)
	}
	if refused.Status != 0 {
		return refused
	}
	m, _ = s.Post(m)
	return gateway.OK(Fields{"id": m.ID, "timestamp": m.At.Format(time.RFC3339)})
}

// compose returns a zero Answer unless the content is refused.
func (s *Server) compose(d draft, in fake.Place) (m fake.Message, refused gateway.Answer) {
	m = fake.Message{In: in, Source: d.Content, Text: d.Content, ReplyTo: d.Message}
	switch d.Type {
	case 0:
	case 2:
		if s.options.NoMarkdown {
			return m, invalid(40034012, "不允许发送原生 markdown")
		}
		m.Source, m.Text = d.Markdown.Content, fake.MarkdownText(d.Markdown.Content)
	case 7:
		stored, _ := s.uploads.Load(d.Media.Info)
		u, exists := stored.(upload)
		if !exists || u.group != in.Group {
			return m, invalid(304080, "文件信息无效")
		}
		m.File = &u.file
	default:
		return m, invalid(22006, "消息类型与内容不匹配")
	}
	if d.Keyboard != nil {
		if m.Buttons = d.Keyboard.buttons(); m.Buttons == nil || d.Type != 2 || s.options.NoButtons {
			return m, invalid(304057, "not allowed custom keyboard")
		}
	}
	switch {
	case m.Source == "" && m.File == nil:
		return m, invalid(304061, "消息内容无效")
	case utf8.RuneCountInString(m.Source) > maxText:
		return m, invalid(40054007, "消息长度超限")
	case s.options.NoLinks && hostName().MatchString(m.Text):
		return m, invalid(40054010, "不允许发送URL")
	}
	return m, refused
}

// admit counts a message against what it answers, and returns a zero Answer if it may go.
func (s *Server) admit(d draft, in fake.Place) gateway.Answer {
	pressed, framed := strings.CutPrefix(string(d.Press), pressPrefix)
	if d.Press != "" && !framed {
		return invalid(40034025, "请求参数event_id无效")
	}
	answers := cmp.Or(d.Message, chat.MessageID(pressed))
	if answers == "" || framed && d.Seq != 0 { // Users report that a msg_seq makes it proactive.
		if s.options.NoProactive {
			return invalid(40034105, "主动消息发送失败，无权限")
		}
		if s.options.PushLimit > 0 && s.pushed.Take(string(in.Chat)) > 0 {
			return invalid(40034100, "主动消息发送超过频控限制")
		}
		s.Pushes.Add(1)
		return gateway.Answer{}
	}
	most, life := 4, time.Hour
	if in.Group {
		most, life = 5, 5*time.Minute
	}
	e, exists := s.Event(answers)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch seq := cmp.Or(d.Seq, 1); {
	case !exists || e.In != in || (e.Under != nil) != (d.Press != ""):
		return invalid(40034024, "请求参数msg_id无效或越权")
	case s.Expired(e.Seq) || time.Since(e.At) > life:
		return invalid(40034005, "回复消息msg_id已过期")
	case slices.Contains(s.replies[answers], seq):
		return invalid(40054005, "消息被去重，请检查请求msgseq")
	case len(s.replies[answers]) >= most:
		return invalid(40034128, "被动回复时间或者次数超过限制")
	default:
		s.replies[answers] = append(s.replies[answers], seq)
		return gateway.Answer{}
	}
}

func (s *Server) upload(r *http.Request, in fake.Place) gateway.Answer {
	const image, other = 1, 4
	var body struct {
		Type    int    `json:"file_type"`
		Name    string `json:"file_name"`
		Data    []byte `json:"file_data"`
		SendNow bool   `json:"srv_send_msg"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Type < image || body.Type > other || len(body.Data) == 0 || body.SendNow {
		return invalid(40011000, "请求数据异常")
	}
	mime := http.DetectContentType(body.Data)
	if body.Type == image && mime != "image/png" && mime != "image/jpeg" {
		return invalid(850019, "富媒体文件格式不支持")
	}
	info := rand.Text()
	s.uploads.Store(info, upload{fake.File{Name: body.Name, MIME: mime, Data: body.Data}, in.Group})
	return gateway.OK(Fields{"file_uuid": rand.Text(), "file_info": info, "ttl": 86400})
}
