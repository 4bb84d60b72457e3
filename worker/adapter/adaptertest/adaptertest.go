// Package adaptertest is the contract that every adapter keeps, as tests against
// its platform's fake. The cases that apply follow from the adapter's
// capabilities and the platform's traits.
package adaptertest

import (
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Subject is an adapter and its platform.
type Subject struct {
	// New is the adapter's factory, with shortened waits.
	New func(chat.Config, wire.Timing) (chat.Adapter, error)
	// Start returns a new platform, which the suite closes.
	Start func() fake.Platform
	// StartLimited is Start with the platform's limit for each minute in force. It is for a
	// platform where previews count against one.
	StartLimited func() fake.Platform
	// Skip gives, by a case's name, the reason why it cannot apply although the
	// traits and capabilities say so.
	Skip map[string]string
}

// Run checks the whole contract. The calling test must not be parallel, because
// one case counts goroutines.
func Run(t *testing.T, subject Subject) {
	t.Run("clean stop", func(t *testing.T) { cleanStop(NewRig(t, subject.New, subject.Start())) })
	if subject.StartLimited != nil {
		t.Run("previews spare answers", func(t *testing.T) {
			t.Parallel()
			previewsSpareAnswers(NewRig(t, subject.New, subject.StartLimited()))
		})
	}
	for name, check := range map[string]func(*Rig){
		"capabilities":       capabilities,
		"round trip":         roundTrip,
		"order":              order,
		"threads":            threads,
		"mentions":           mentions,
		"quotes":             quotes,
		"forwards":           forwards,
		"edited messages":    editedMessages,
		"unknown kind":       unknownKind,
		"voice notes":        voiceNotes,
		"refused file":       refusedFile,
		"other bots":         otherBots,
		"store before ack":   storeBeforeAck,
		"redelivery":         redelivery,
		"restart":            restart,
		"reconnect":          reconnect,
		"half-open link":     halfOpen,
		"malformed frame":    malformed,
		"revoked credential": revoked,
		"unreachable":        unreachable,
		"outage":             outage,
		"rate limit":         rateLimit,
		"error in HTTP 200":  errorIn200,
		"error page":         errorPage,
		"refusal":            refusal,
		"lost answer":        lostAnswer,
		"idempotency":        idempotency,
		"expired handle":     expiredHandle,
		"splitting":          splitting,
		"text stays text":    literalText,
		"buttons":            buttons,
		"edits":              edits,
		"revisions":          revisions,
		"typing":             typing,
		"download":           download,
		"upload":             upload,
		"proactive":          proactive,
		"proxy":              proxy,
	} {
		t.Run(name, func(t *testing.T) {
			if why, ok := subject.Skip[name]; ok {
				t.Skip(why)
			}
			t.Parallel()
			check(NewRig(t, subject.New, subject.Start()))
		})
	}
}
