package wire_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestOptionsLoseOnlyTheWhiteSpaceAroundThem(t *testing.T) {
	type options struct {
		Token, Name string
		Port        int
	}
	var got options
	err := wire.DecodeOptions(chat.Config{Options: []byte(`{"token":" a<b\r\n","name":"Ops Bot","port":80}`)}, &got)
	if err != nil || got != (options{"a<b", "Ops Bot", 80}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, wrong := range []string{`{"port":"80"}`, `[]`, `{`} {
		if wire.DecodeOptions(chat.Config{Options: []byte(wrong)}, &got) == nil {
			t.Errorf("%s was accepted", wrong)
		}
	}
}
