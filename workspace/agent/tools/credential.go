package tools

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// Scope is what a credential is good for: one conversation, in the folder where it works.
type Scope struct{ Folder, Conversation string }

// NewScope returns the scope of a conversation, which the parts name together. It holds
// only digests, so a credential tells its agent nothing about the chat.
func NewScope(folder string, conversation ...string) Scope {
	return Scope{digest(folder), digest(conversation...)}
}

func digest(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = strconv.AppendQuote(text, part)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// signer makes credentials that prove themselves, so none has to be stored or cleaned up.
// They end with the daemon, as its agents do.
type signer struct{ key []byte }

func newSigner() signer { return signer{[]byte(rand.Text())} }

func (s signer) sign(scope Scope) string {
	claim := scope.Folder + "." + scope.Conversation
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(claim))
	return claim + "." + hex.EncodeToString(mac.Sum(nil))
}

func (s signer) verify(credential string) (Scope, bool) {
	folder, rest, _ := strings.Cut(credential, ".")
	conversation, _, _ := strings.Cut(rest, ".")
	scope := Scope{folder, conversation}
	return scope, hmac.Equal([]byte(credential), []byte(s.sign(scope)))
}
