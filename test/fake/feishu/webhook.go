package feishu

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/internal/routines"
)

// Callback is a request to the bot's webhook.
type Callback struct {
	Header http.Header
	Body   []byte
}

// Seal encrypts and signs a payload under an Encrypt Key.
func Seal(encryptKey string, payload []byte) Callback {
	key := sha256.Sum256([]byte(encryptKey))
	block, _ := aes.NewCipher(key[:])
	missing := aes.BlockSize - len(payload)%aes.BlockSize
	sealed := bytes.Join([][]byte{[]byte(rand.Text()[:aes.BlockSize]), payload, bytes.Repeat([]byte{byte(missing)}, missing)}, nil)
	cipher.NewCBCEncrypter(block, sealed[:aes.BlockSize]).CryptBlocks(sealed[aes.BlockSize:], sealed[aes.BlockSize:])

	body, timestamp, nonce := Fields{"encrypt": sealed}.String(), strconv.FormatInt(time.Now().Unix(), 10), rand.Text()
	return Callback{Body: []byte(body), Header: http.Header{
		"Content-Type":             {"application/json; charset=utf-8"},
		"X-Lark-Request-Timestamp": {timestamp},
		"X-Lark-Request-Nonce":     {nonce},
		"X-Lark-Signature":         {fmt.Sprintf("%x", sha256.Sum256([]byte(timestamp+nonce+encryptKey+body)))},
	}}
}

// WebhookAddress is the host and port that events are posted to.
func (s *Server) WebhookAddress() string { return loopback(s.courier.port) }

// Call posts to the bot's webhook once, and waits the three seconds that Feishu does.
func (s *Server) Call(ctx context.Context, callback Callback) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.WebhookAddress()+"/feishu", bytes.NewReader(callback.Body))
	if err != nil {
		return 0, nil, err
	}
	req.Header = callback.Header
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return resp.StatusCode, body, err
}

// Challenge checks the webhook, unsigned, as saving its address in the console does.
func (s *Server) Challenge(ctx context.Context) error {
	challenge := rand.Text()
	callback := Seal(s.EncryptKey, []byte(Fields{"type": "url_verification", "challenge": challenge, "token": s.VerificationToken}.String()))
	callback.Header = http.Header{"Content-Type": {"application/json"}}
	status, body, err := s.Call(ctx, callback)
	var echo struct{ Challenge string }
	if err == nil && (json.Unmarshal(body, &echo) != nil || echo.Challenge != challenge) {
		err = fmt.Errorf("the challenge was answered with %d %q", status, body)
	}
	return err
}

// courier posts events in order, each until it is taken.
type courier struct {
	port int
	news chan struct{}
	stop func()
}

func (s *Server) wake() {
	if s.courier != nil {
		routines.Wake(s.courier.news)
	}
}

func startCourier(s *Server) *courier {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	c := &courier{port: freePort(), news: make(chan struct{}, 1), stop: func() { cancel(); <-done }}
	go func() {
		defer close(done)
		var retry <-chan time.Time
		for taken := 0; ; {
			select {
			case <-ctx.Done():
				return
			case <-c.news:
			case <-retry:
			}
			for _, e := range s.Since(taken) {
				if status, _, _ := s.Call(ctx, Seal(s.EncryptKey, s.Payload(e))); status != http.StatusOK {
					retry = time.After(s.options.Retry)
					break
				}
				taken = e.Seq
				s.Ack(taken)
			}
		}
	}()
	return c
}

// freePort picks below the range that the kernel hands out, where no outgoing
// connection takes the port before the bot listens or while it restarts.
func freePort() int {
	var err error
	for range 100 {
		port := 10_000 + mathrand.N(22_000)
		var probe net.Listener
		if probe, err = net.Listen("tcp", loopback(port)); err == nil {
			probe.Close()
			return port
		}
	}
	panic(err)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
