package routes

import (
	"testing"
	"testing/synctest"
)

func TestWaitingEventsGoOutWithoutAFurtherOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed := make(chan []byte, 2)
		feed <- []byte(`{"type":"started"}`)
		feed <- []byte(`{"type":"completed"}`)
		if frames, err := lifecycleFrames(feed)(t.Context()); err != nil || len(frames) != 2 {
			t.Errorf("got %v, %v", frames, err)
		}
	})
}
