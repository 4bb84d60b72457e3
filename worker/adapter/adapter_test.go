package adapter_test

import (
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/adapter"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func TestEveryTypeRefusesBlankCredentialsForGood(t *testing.T) {
	for _, typ := range catalog.Types() {
		blank := map[string]string{}
		for _, field := range typ.Fields {
			if field.Required {
				blank[field.Key] = " \n"
			}
		}
		_, err := adapter.For(&config.Channel{Type: typ.Name})(chat.Config{Options: wire.Encode(blank)})
		if typ.OwnerOnly && err == nil {
			continue // It has no credential.
		}
		if !wire.Is(err, chat.Refused) || strings.Contains(err.Error(), "no adapter") {
			t.Errorf("%s: %v", typ.Name, err)
		}
	}
}
