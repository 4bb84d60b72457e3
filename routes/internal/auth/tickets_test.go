package auth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTicketsExpireAndAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		codes := tickets{lifetime: codeLifetime}
		valid := func(secret string) bool {
			_, ok := codes.find(secret)
			return ok
		}
		oldest, second := codes.issue(), codes.issue()
		for range maxTickets - 1 {
			codes.issue()
		}
		time.Sleep(codeLifetime - time.Second)
		if valid(oldest) || !valid(second) {
			t.Errorf("past the cap, the oldest is valid: %t, and the second: %t", valid(oldest), valid(second))
		}
		time.Sleep(2 * time.Second)
		if taken, _ := codes.take(second); taken {
			t.Error("an expired code was taken")
		}
	})
}

func TestSessionsOutliveARestartButNotALogoutANewTokenOrTheirWeek(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "browsers")
	boot := func(token Token) *tickets { return &NewBrowsers(token, "", dir).sessions }
	first := boot("old")
	kept, ended, expired := first.issue(), first.issue(), first.issue()
	if taken, err := first.take(ended); !taken || err != nil {
		t.Fatalf("the logout gave %t, %v", taken, err)
	}
	if err := os.Chtimes(filepath.Join(dir, first.digest(expired)), time.Time{}, time.Now().Add(-sessionLifetime)); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		token  Token
		secret string
		valid  bool
	}{
		"kept": {"old", kept, true}, "logged out": {"old", ended, false},
		"expired": {"old", expired, false}, "under a new token": {"new", kept, false},
	} {
		if _, valid := boot(c.token).find(c.secret); valid != c.valid {
			t.Errorf("a session that is %s is valid: %t", name, valid)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 || strings.Contains(files[0].Name(), kept) {
		t.Errorf("the folder holds %v", files)
	}
}
