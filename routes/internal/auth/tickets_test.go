package auth

import (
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
		if codes.take(second) {
			t.Error("an expired code was taken")
		}
	})
}
