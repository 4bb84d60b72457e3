package dingtalk

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	messageTopic = "/v1.0/im/bot/messages/get"
	cardTopic    = "/v1.0/card/instances/callback"

	ticketLife  = 90 * time.Second
	webhookLife = 90 * time.Minute
)

type subscription struct{ Type, Topic string }

type ticket struct {
	issued        time.Time
	subscriptions []subscription
}

// system is the topic of a frame from the gateway itself.
type system string

// SayWith is Say with some members of the message replaced.
func (s *Server) SayWith(in fake.Inbound, fields Fields) chat.MessageID {
	return s.Push(fake.Event{Inbound: in, Native: fields})
}

// Ping sends the gateway's ping, which counts as acknowledged once it is echoed.
func (s *Server) Ping() chat.MessageID { return s.Push(fake.Event{Native: system("ping")}) }

// Disconnect asks for a new connection. The old one stays open, and gets nothing more.
func (s *Server) Disconnect() { s.Push(fake.Event{Native: system("disconnect")}) }

func (s *Server) openConnection(w http.ResponseWriter, r *http.Request) {
	var body struct {
		ClientID, ClientSecret string
		Subscriptions          []subscription
	}
	if !decode(w, r, &body) {
		return
	}
	rejected := answer{http.StatusUnauthorized, Fields{"code": "authFailed", "message": "鉴权失败"}}
	s.serve(w, fake.Receive, "", refusals{fake.Revoked: rejected}, func() answer {
		if body.ClientID != ClientID || body.ClientSecret != s.ClientSecret {
			return rejected
		}
		id := rand.Text()
		s.tickets.Store(id, ticket{time.Now(), body.Subscriptions})
		return ok(Fields{"endpoint": "ws" + strings.TrimPrefix(s.URL(), "http") + "/connect", "ticket": id})
	})
}

func (s *Server) connect(w http.ResponseWriter, r *http.Request) {
	stored, _ := s.tickets.LoadAndDelete(r.URL.Query().Get("ticket"))
	t, _ := stored.(ticket)
	if time.Since(t.issued) > ticketLife {
		http.Error(w, "invalid ticket", http.StatusUnauthorized)
		return
	}
	s.ServeSocket(w, r, func(socket *fake.Socket) {
		c := &connection{Server: s, socket: socket, ticket: t}
		socket.Deliver(c.deliver)
		for c.readAck() {
			continue
		}
	})
}

type connection struct {
	*Server
	socket  *fake.Socket
	ticket  ticket
	retired bool
	awaited sync.Map // a frame's messageId to its fake.Event
}

func (c *connection) deliver(e fake.Event) {
	if c.retired {
		return
	}
	var data string
	to := subscription{"CALLBACK", messageTopic}
	topic, fromGateway := e.Native.(system)
	switch {
	case fromGateway:
		to, data = subscription{"SYSTEM", string(topic)}, opaque(e)
		c.retired = topic == "disconnect"
	case e.Garbled:
		c.socket.Write([]string{"not a frame"})
		data = `{"msgId":`
	case e.Under != nil:
		to.Topic, data = cardTopic, encode(press(e))
	default:
		data = encode(c.inbound(e))
	}
	unheard := to.Topic == messageTopic && e.In.Group && !e.Mention
	if !fromGateway && (unheard || !slices.Contains(c.ticket.subscriptions, to)) {
		c.Ack(e.Seq)
		return
	}
	id := "frame-" + string(e.ID)
	c.awaited.Store(id, e)
	sent := c.socket.Write(Fields{
		"specVersion": "1.0", "type": to.Type, "data": data,
		"headers": Fields{"topic": to.Topic, "messageId": id, "contentType": "application/json", "time": strconv.FormatInt(e.At.UnixMilli(), 10)},
	})
	if c.retired || sent && c.options.SendsOnce && !fromGateway {
		c.Ack(e.Seq)
	}
}

func opaque(e fake.Event) string { return encode(Fields{"opaque": e.ID}) }

func (c *connection) readAck() bool {
	var ack struct {
		Code    int
		Headers struct{ MessageID, ContentType string }
		Data    string
	}
	if !c.socket.Read(&ack) {
		return false
	}
	stored, _ := c.awaited.LoadAndDelete(ack.Headers.MessageID)
	e, awaited := stored.(fake.Event)
	_, ping := e.Native.(system)
	if awaited && ack.Code == http.StatusOK && ack.Headers.ContentType == "application/json" && (!ping || ack.Data == opaque(e)) {
		c.Ack(e.Seq)
	}
	return true
}

func press(e fake.Event) Fields {
	return Fields{
		"type": "actionCallback", "corpId": "dingcorp", "outTrackId": e.Under.ID, "userId": e.From.ID, "userIdType": 1,
		"spaceType": "IM", "spaceId": conversation(e.In),
		"content": encode(Fields{"cardPrivateData": Fields{"actionIds": []string{e.Button.Command}, "params": Fields{}}}),
	}
}

func conversation(in fake.Place) chat.ID {
	if in.Group {
		return in.Chat
	}
	return "cidDirect" + in.Chat
}

func (s *Server) inbound(e fake.Event) Fields {
	session := s.sessionStem + strconv.Itoa(e.Seq)
	s.sessions.Store(session, e)
	text := Fields{"content": e.Text}
	m := Fields{
		"msgId": e.ID, "msgtype": "text", "text": text, "createAt": e.At.UnixMilli(),
		"conversationId": conversation(e.In), "conversationType": "1", "chatbotUserId": BotUserID, "robotCode": ClientID,
		"senderId": "$:LWCP_v1:$" + e.From.ID, "senderStaffId": e.From.ID, "senderNick": e.From.Name,
		"sessionWebhook": s.URL() + "/robot/sendBySession?session=" + session, "sessionWebhookExpiredTime": e.At.Add(webhookLife).UnixMilli(),
	}
	if e.In.Group {
		text["content"] = " " + e.Text // all that is left of the mention
		maps.Copy(m, Fields{"conversationType": "2", "conversationTitle": "Team", "isInAtList": true, "atUsers": []Fields{{"dingtalkId": BotUserID}}})
	}
	if e.Quote != nil {
		text["isReplyMsg"] = true
		text["repliedMsg"] = Fields{"msgType": "text", "msgId": e.Quote.ID, "senderId": BotUserID, "content": Fields{"text": e.Quote.Text}}
	}
	switch {
	case len(e.Files) > 0:
		delete(m, "text")
		m["msgtype"], m["content"] = files(e.Inbound)
	case e.Forward:
		delete(m, "text")
		record := fmt.Sprintf(`[{"senderName":"Someone","msgType":"text","content":%q}]`, e.Text)
		m["msgtype"], m["content"] = "chatRecord", Fields{"summary": "Someone:" + e.Text, "chatRecord": record}
	case e.UnknownKind:
		delete(m, "text")
		m["msgtype"], m["content"] = "unknownMsgType", Fields{"unknownMsgType": "用户发送了一条消息，机器人暂不支持接收。"}
	}
	native, _ := e.Native.(Fields)
	maps.Copy(m, native)
	return m
}

func files(in fake.Inbound) (kind string, content Fields) {
	pieces := []Fields{{"text": in.Text}}
	for _, file := range in.Files {
		kind, content = "picture", Fields{"type": "picture", "downloadCode": file.Ref}
		if file.MIME == "audio/ogg" {
			kind, content = "audio", Fields{"downloadCode": file.Ref, "duration": 4000}
		} else if !strings.HasPrefix(file.MIME, "image/") {
			kind, content = "file", Fields{"downloadCode": file.Ref, "fileName": file.Name}
		}
		pieces = append(pieces, content)
	}
	if in.Text != "" || len(in.Files) > 1 {
		return "richText", Fields{"richText": pieces}
	}
	return kind, content
}
