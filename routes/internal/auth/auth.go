// Package auth decides who may use the API: a program that sends the daemon's
// token, or a browser that has logged in.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/chanfleet/chanfleet/routes/api"
)

// Equal reports whether got is the secret want, in a time that depends on
// neither's content nor on want's length. An empty secret matches nothing.
func Equal(got, want string) bool {
	a, b := sha256.Sum256([]byte(got)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && want != ""
}

// Token is the daemon's bearer token.
type Token string

// Check refuses a request that does not carry the token.
func (t Token) Check(r *http.Request) error {
	if !Equal(bearer(r), string(t)) {
		return unauthorized(sendToken)
	}
	return nil
}

const sendToken = `send the daemon's token as "Authorization: Bearer TOKEN"`

// bearer returns the secret that a request carries, or "".
func bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// unauthorized keeps the one word that clients match on, and adds the remedy.
func unauthorized(hint string) error {
	return &api.Error{Status: http.StatusUnauthorized, Message: "Unauthorized", Hint: hint}
}
