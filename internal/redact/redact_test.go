package redact_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/redact"
)

func TestEverySpellingIsMasked(t *testing.T) {
	var secrets redact.Set
	secrets.Add(`111:can ary/"<x>"`)
	for _, text := range []string{
		`111:can ary/"<x>"`,
		`111%3Acan+ary%2F%22%3Cx%3E%22`,
		`111%3acan%20ary%2f%22%3cx%3e%22`,
		`111:can%20ary/%22%3Cx%3E%22`,
		`111:can ary/\"\u003cx\u003e\"`,
		`111:can ary/\"<x>\"`,
	} {
		if got := secrets.String("GET " + text + "!"); got != "GET [redacted]!" {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestSecretIsMaskedWithoutTheSpaceAroundIt(t *testing.T) {
	var secrets redact.Set
	secrets.Add(" canary-secret\n")
	if got := secrets.String("/botcanary-secret/"); got != "/bot[redacted]/" {
		t.Errorf("got %q", got)
	}
}

func TestLongerSecretWinsOverItsPrefix(t *testing.T) {
	var secrets redact.Set
	secrets.Add("canary", "canary-and-more")
	if got := secrets.String("canary-and-more"); got != redact.Mask {
		t.Errorf("got %q", got)
	}
}

func TestBoundedMasksBeforeItCuts(t *testing.T) {
	var secrets redact.Set
	secrets.Add("canary-secret")
	if got := secrets.Bounded("é canary-secret", 8); got != "é [redac" {
		t.Errorf("got %q", got)
	}
}

func TestPassingSecretsNeverDisplaceLastingOnes(t *testing.T) {
	var secrets redact.Set
	secrets.Add("lasting-secret")
	for i := range 300 {
		secrets.AddPassing(fmt.Sprintf("ticket-%03d", i))
	}
	if got := secrets.String("lasting-secret ticket-000 ticket-299"); got != "[redacted] ticket-000 [redacted]" {
		t.Errorf("got %q", got)
	}
}

func FuzzSecretNeverSurvives(f *testing.F) {
	f.Add("dial ", "a b/%zz\x00", ": refused")
	f.Fuzz(func(t *testing.T, before, tail, after string) {
		secret := "CANARY" + tail
		var secrets redact.Set
		secrets.Add(secret)
		for _, form := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret)} {
			if got := secrets.String(before + form + after); strings.Contains(got, form) {
				t.Errorf("%q is left in %q", form, got)
			}
		}
	})
}

func TestTheKeyOfATokenIsMaskedWithoutItsID(t *testing.T) {
	var secrets redact.Set
	secrets.Add("4242:canary-canary-canary", "host:an-ordinary-long-word")
	const want = "4242 [redacted] [redacted] an-ordinary-long-word"
	if got := secrets.String("4242 canary-canary-canary 4242:canary-canary-canary an-ordinary-long-word"); got != want {
		t.Errorf("got %q", got)
	}
}
