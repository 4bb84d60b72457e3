package hook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
)

// The values are the example of the Standard Webhooks libraries.
func TestSignatureOfTheStandard(t *testing.T) {
	const key, data = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`
	sent := time.Unix(1614265330, 0)
	header := http.Header{
		signedID: {"msg_p5jXN8AQM9LWM0D4loKWxJek"}, signedTime: {"1614265330"},
		signatureHeader: {"v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
	}
	if !isSigned(header, []byte(data), key, sent) {
		t.Error("the example is refused")
	}
	if isSigned(header, []byte(data), key, sent.Add(time.Hour)) || isSigned(header, []byte(data+" "), key, sent) {
		t.Error("an old or changed delivery is taken")
	}
}

func TestGitLabSigningToken(t *testing.T) {
	signed := func(key string) delivery {
		const data = `{"object_kind":"push"}`
		now := strconv.FormatInt(time.Now().Unix(), 10)
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte("d1." + now + "." + data))
		return gitLab(data).with(gitLabToken, "").with(signedID, "d1").with(signedTime, now).
			with(signatureHeader, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	known := source("a")
	known.Secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("signing key"))
	if task, err := signed("signing key").to(known); err != nil || task.EventType != "push" {
		t.Errorf("got %q, %v", task.EventType, err)
	}
	if _, err := signed("another key").to(known); err == nil {
		t.Error("another key is taken")
	}
	if _, err := signed("").to(config.WebhookSource{Targets: known.Targets}); err == nil {
		t.Error("the empty key is taken")
	}
}
