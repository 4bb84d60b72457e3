package feishu

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
)

const (
	maxCallback = 4 << 20
	// callbackTimeout is well past the three seconds after which Feishu gives up.
	callbackTimeout = 10 * time.Second
	// maxEventAge is well past Feishu's last retry, at about seven hours. It stops
	// a recorded callback from being replayed once its ID has been forgotten.
	maxEventAge = 24 * time.Hour
)

// webhook takes events by HTTP, on any path.
type webhook struct {
	address, token, encryptKey string
	log                        *slog.Logger
	// complaints keeps whoever finds the port from filling the log.
	complaints rate.Sometimes
}

// serve listens until ctx is done. Callbacks that are under way then finish.
func (h *webhook) serve(ctx context.Context, events *intake) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.address)
	if err != nil {
		return fmt.Errorf(`listen for Feishu's events; check "webhookPort" and "webhookHost": %w`, err)
	}
	server := &http.Server{
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.answer(w, r, events) }),
		ReadTimeout: callbackTimeout, WriteTimeout: callbackTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(h.log.Handler(), slog.LevelDebug),
	}
	events.inbox.Alive()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // Feishu repeats what is cut off
		<-ended
	}
	return cmp.Or(err, server.Close(), ctx.Err())
}

func (h *webhook) answer(w http.ResponseWriter, r *http.Request, events *intake) {
	e, err := h.open(r, events)
	if err != nil {
		h.complaints.Do(func() {
			h.log.Warn(`refusing a callback; if it is Feishu's, check "encryptKey" and "verificationToken"`, "reason", err)
		})
		// One answer for every cause: telling them apart would help to decrypt.
		http.Error(w, "refused", http.StatusUnauthorized)
		return
	}
	var body struct {
		Challenge string `json:"challenge,omitempty"`
	}
	if e.Type == challengeEvent {
		body.Challenge = e.Challenge
	} else if err := events.take(r.Context(), e); err != nil {
		h.log.Warn("asking Feishu to repeat an event", "error", err)
		http.Error(w, "try again", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(wire.Encode(body)) // if it is lost, the event comes again
}

// open returns the event in a request, if Feishu sent it. That of a genuine one
// which cannot be read is empty.
func (h *webhook) open(r *http.Request, events *intake) (e event, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxCallback))
	if err != nil {
		return e, err
	}
	plain, err := h.decrypt(body)
	if err != nil {
		return e, err
	}
	if !h.isSigned(r.Header, body) {
		// Feishu does not sign the check of a new address.
		if json.Unmarshal(plain, &e) != nil || e.Type != challengeEvent || !same(e.Token, h.token) {
			return e, errors.New("wrong signature")
		}
		return e, nil
	}
	e, ok := events.parse(plain)
	created := e.Header.Created.time()
	switch {
	case !ok:
		return event{}, nil
	case !same(cmp.Or(e.Header.Token, e.Token), h.token):
		return e, errors.New("wrong verification token")
	case !created.IsZero() && time.Since(created) > maxEventAge:
		return e, errors.New("the event is over a day old")
	}
	return e, nil
}

func (h *webhook) isSigned(header http.Header, body []byte) bool {
	digest := sha256.New()
	digest.Write([]byte(header.Get("X-Lark-Request-Timestamp") + header.Get("X-Lark-Request-Nonce") + h.encryptKey))
	digest.Write(body)
	return same(header.Get("X-Lark-Signature"), hex.EncodeToString(digest.Sum(nil)))
}

// decrypt reads an IV and AES-256-CBC with PKCS#7 padding.
func (h *webhook) decrypt(body []byte) ([]byte, error) {
	var sealed struct {
		Data []byte `json:"encrypt"`
	}
	if json.Unmarshal(body, &sealed) != nil || len(sealed.Data) < 2*aes.BlockSize || len(sealed.Data)%aes.BlockSize != 0 {
		return nil, errors.New("it is not encrypted")
	}
	key := sha256.Sum256([]byte(h.encryptKey))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	iv, data := sealed.Data[:aes.BlockSize], sealed.Data[aes.BlockSize:]
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(data, data)
	// The signature or the token vouches for the content, so padding is not judged.
	return data[:len(data)-min(int(data[len(data)-1]), aes.BlockSize)], nil
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
