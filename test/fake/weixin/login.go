package weixin

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/test/fake"
)

// Scan is a state of a QR code.
type Scan string

// The states that a test can play.
const (
	Waiting Scan = "wait"
	Scanned Scan = "scaned"
	// Redirected moves the login from 127.0.0.1 to localhost.
	Redirected Scan = "scaned_but_redirect"
	// NeedsDigits lasts until VerifyCode is given. The third wrong one ends the QR code.
	NeedsDigits          Scan = "need_verifycode"
	ConfirmedNeedsDigits Scan = "confirmed_but_need_verifycode"
	CodeExpired          Scan = "expired"
	AlreadyBound         Scan = "binded_redirect"
	Confirmed            Scan = "confirmed"

	blocked Scan = "verify_code_blocked"
)

const (
	// VerifyCode is what the phone shows.
	VerifyCode = "4821"
	// QRPrefix begins the content of every QR code.
	QRPrefix = "https://qr.invalid/"
)

type login struct {
	mu     sync.Mutex
	script []Scan
	issued int
	// code is the valid QR code, and host where its state must be asked for.
	code, host string
	wrong      int
}

// PlayLogin has the next polls for a QR code's state meet these, one each. After
// them, and without them, User(1) confirms.
func (s *Server) PlayLogin(states ...Scan) {
	s.login.mu.Lock()
	defer s.login.mu.Unlock()
	s.login.script = states
}

func (s *Server) serveQRCode(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Tokens []string `json:"local_token_list"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Tokens == nil || r.FormValue("bot_type") != "3" || !identified(r) {
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	l := &s.login
	l.mu.Lock()
	defer l.mu.Unlock()
	l.issued++
	l.code, l.host, l.wrong = "code"+strconv.Itoa(l.issued), r.Host, 0
	answer(w, Fields{"qrcode": l.code, "qrcode_img_content": QRPrefix + l.code})
}

// serveScan counts as fake.Other.
func (s *Server) serveScan(w http.ResponseWriter, r *http.Request) {
	s.Serve(w, fake.Other, "", func(f fake.Fault) { refuse(w, f) }, func(w http.ResponseWriter) {
		l := &s.login
		l.mu.Lock()
		defer l.mu.Unlock()
		if r.FormValue("qrcode") != l.code || r.Host != l.host {
			http.Error(w, "no such code here", http.StatusNotFound)
			return
		}
		state := l.advanceLocked(r.FormValue("verify_code"))
		body := Fields{"status": state}
		switch state {
		case Redirected:
			l.host = strings.Replace(r.Host, "127.0.0.1", "localhost", 1)
			body["redirect_host"] = l.host
		case CodeExpired, blocked:
			l.code = "void"
		case Confirmed:
			body["bot_token"], body["ilink_bot_id"], body["baseurl"], body["ilink_user_id"] = s.Token, BotID, s.URL(), s.User(1).ID
		}
		answer(w, body)
	})
}

func (l *login) advanceLocked(digits string) Scan {
	if len(l.script) == 0 {
		return Confirmed
	}
	state := l.script[0]
	if state == NeedsDigits || state == ConfirmedNeedsDigits {
		if digits != "" && digits != VerifyCode {
			l.wrong++
		}
		switch {
		case digits == VerifyCode:
			state = Scanned
		case l.wrong == 3:
			state = blocked
		default:
			return state
		}
	}
	l.script = l.script[1:]
	return state
}
