package feishu

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/chanfleet/chanfleet/test/fake"
)

const service = 7

// Pings counts the well-formed pings so far.
func (s *Server) Pings() int { return int(s.pings.Load()) }

func (s *Server) serveEndpoint(w http.ResponseWriter, r *http.Request) {
	var app struct{ AppID, AppSecret string }
	err := json.NewDecoder(r.Body).Decode(&app)
	ticket := s.tokenPrefix + rand.Text()
	s.tickets.Store(ticket, true)
	address := strings.Replace(s.URL(), "http", "ws", 1) + "/ws/v2?device_id=1&service_id=" + strconv.Itoa(service) + "&ticket=" + ticket
	s.logIn(w, r, fake.Receive, err == nil && app.AppID == AppID && app.AppSecret == s.AppSecret,
		Fields{"code": 1000040345, "msg": "app_id or app_secret is invalid"},
		Fields{"code": 0, "data": Fields{"URL": address, "ClientConfig": clientConfig()}})
}

func clientConfig() Fields {
	return Fields{"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30, "PingInterval": 120}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if _, fresh := s.tickets.LoadAndDelete(r.FormValue("ticket")); !fresh || s.Crowded.Load() {
		w.Header().Set("Handshake-Status", "514")
		w.Header().Set("Handshake-Msg", "auth failed")
		if fresh {
			w.Header().Set("Handshake-Autherrcode", "1000040350")
		}
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	link := s.Link(r)
	defer link.Close()
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		defer cancel()
		defer func() { _ = conn.CloseNow() }()
		for s.hear(ctx, conn) {
			continue
		}
	}()
	for after := 0; ctx.Err() == nil; {
		for _, e := range link.Next(ctx, after, math.MaxInt) {
			s.offer(ctx, conn, e)
			after = e.Seq
		}
	}
}

// offer ignores a failed write, which hear notices too.
func (s *Server) offer(ctx context.Context, conn *websocket.Conn, e fake.Event) {
	payload := s.Payload(e)
	parts := [][]byte{payload}
	if s.options.FrameSize > 0 {
		parts = slices.Collect(slices.Chunk(payload, s.options.FrameSize))
	}
	if e.Garbled {
		_ = conn.Write(ctx, websocket.MessageBinary, []byte{0x2a, 0xff})
		_ = conn.Write(ctx, websocket.MessageBinary, packet{data: true, headers: []string{"type", "event", "sum", "2", "seq", "2"}}.marshal())
	}
	for seq, part := range slices.Backward(parts) {
		time.Sleep(s.options.FrameGap)
		headers := []string{"type", "event", "message_id", strconv.Itoa(e.Seq), "sum", strconv.Itoa(len(parts)), "seq", strconv.Itoa(seq)}
		_ = conn.Write(ctx, websocket.MessageBinary, packet{data: true, headers: headers, payload: part}.marshal())
	}
}

// hear takes one frame from the bot, and reports whether the socket goes on.
func (s *Server) hear(ctx context.Context, conn *websocket.Conn) bool {
	kind, encoded, err := conn.Read(ctx)
	p, valid := unmarshal(encoded)
	if err != nil || kind != websocket.MessageBinary || !valid {
		return false
	}
	if !p.data {
		if p.header("type") != "ping" {
			return false
		}
		s.pings.Add(1)
		pong := packet{headers: []string{"type", "pong"}, payload: []byte(clientConfig().String())}
		return conn.Write(ctx, websocket.MessageBinary, pong.marshal()) == nil
	}
	var verdict struct {
		Code int    `json:"code"`
		Data []byte `json:"data"`
	}
	seq, _ := strconv.Atoi(p.header("message_id"))
	if seq < 1 || json.Unmarshal(p.payload, &verdict) != nil {
		return false
	}
	if e := s.Since(seq - 1)[0]; verdict.Code != http.StatusOK {
		time.AfterFunc(s.options.Retry, func() { s.offer(ctx, conn, e) })
	} else if e.Under == nil || json.Valid(verdict.Data) {
		s.Ack(seq)
	}
	return true
}

// packet is the socket's protobuf frame.
type packet struct {
	data    bool
	headers []string // keys and values in turn
	payload []byte
}

func (p packet) header(key string) string {
	for pair := range slices.Chunk(p.headers, 2) {
		if pair[0] == key {
			return pair[len(pair)-1]
		}
	}
	return ""
}

// marshal spells tags as bytes: the field's number times 8, plus 2 if it has a length.
func (p packet) marshal() []byte {
	out := []byte{1 << 3, 0, 2 << 3, 0, 3 << 3, service, 4 << 3, byte(protowire.EncodeBool(p.data))}
	for pair := range slices.Chunk(p.headers, 2) {
		header := protowire.AppendString([]byte{1<<3 | 2}, pair[0])
		header = protowire.AppendString(append(header, 2<<3|2), pair[1])
		out = protowire.AppendBytes(append(out, 5<<3|2), header)
	}
	return protowire.AppendBytes(append(out, 8<<3|2), p.payload)
}

// unmarshal insists on the four required numbers, and on the service.
func unmarshal(encoded []byte) (p packet, valid bool) {
	numbers, texts := members(encoded)
	for _, header := range texts[5] {
		_, pair := members(header)
		p.headers = append(p.headers, string(slices.Concat(pair[1]...)), string(slices.Concat(pair[2]...)))
	}
	p.data, p.payload = numbers[4] == 1, slices.Concat(texts[8]...)
	return p, len(numbers) == 4 && numbers[3] == service
}

// members returns nothing for a malformed message.
func members(encoded []byte) (map[protowire.Number]uint64, map[protowire.Number][][]byte) {
	numbers, texts := map[protowire.Number]uint64{}, map[protowire.Number][][]byte{}
	for len(encoded) > 0 {
		id, kind, n := protowire.ConsumeTag(encoded)
		if n < 0 {
			return nil, nil
		}
		if encoded = encoded[n:]; kind == protowire.VarintType {
			numbers[id], n = protowire.ConsumeVarint(encoded)
		} else {
			var text []byte
			text, n = protowire.ConsumeBytes(encoded)
			texts[id] = append(texts[id], text)
		}
		if n < 0 {
			return nil, nil
		}
		encoded = encoded[n:]
	}
	return numbers, texts
}
