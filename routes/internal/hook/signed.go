package hook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/routes/internal/auth"
)

// The headers of Standard Webhooks, which GitLab's signing tokens follow.
const (
	signedID        = "Webhook-Id"
	signedTime      = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"

	// maxSkew bounds how long a captured delivery can be replayed.
	maxSkew = 5 * time.Minute
)

// isSigned reports whether a delivery is recent, and one of its signatures is the secret's.
func isSigned(header http.Header, data []byte, secret string, now time.Time) bool {
	key, keyErr := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	sent, timeErr := strconv.ParseInt(header.Get(signedTime), 10, 64)
	if keyErr != nil || len(key) == 0 || timeErr != nil || now.Sub(time.Unix(sent, 0)).Abs() > maxSkew {
		return false
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header.Get(signedID) + "." + header.Get(signedTime) + "."))
	mac.Write(data)
	want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return slices.ContainsFunc(strings.Fields(header.Get(signatureHeader)), func(given string) bool { return auth.Equal(given, want) })
}
