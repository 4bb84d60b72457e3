package wire

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPreviewsShareOneAllowanceAndLeaveRoomForANewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Pacer{Every: 10 * time.Second, Burst: 4}
		edits := 0
		for range 60 {
			if p.Update("busy") == nil {
				edits++
			}
			time.Sleep(time.Second)
		}
		if edits != 8 {
			t.Errorf("%d edits in a minute, want 3 at once and 5 more", edits)
		}
		if err := p.Show("busy"); err != nil {
			t.Errorf("a new preview: %v", err)
		}
		if err := p.Update("quiet"); err != nil {
			t.Errorf("another chat: %v", err)
		}
	})
}
