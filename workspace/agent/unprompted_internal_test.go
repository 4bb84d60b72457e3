package agent

import (
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

func TestAttachingAgainDoesNotProlongAnUnpromptedTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &engine{config: Config{Timings: Timings{}.withDefaults()}}
		e.sessions.known = map[sessionKey]weak.Pointer[session]{}
		e.sessions.newLog = func() *sessionlog.Log { return sessionlog.New(new(redact.Set), 0) }
		u := newUnprompted(origin{engine: e, agent: &acp.Agent{}})
		u.release(func() { u.prepared = true })
		u.attach(interaction.Policy{})
		u.update(acp.Update{Kind: acp.UpdateMessage, Raw: `{"content":{"type":"text","text":"built"}}`})

		spoke, quiet := time.Now(), e.config.Timings.Quiet
		time.AfterFunc(quiet/2, func() { u.attach(interaction.Policy{}) })
		if u.await(); time.Since(spoke) != quiet {
			t.Errorf("the turn ended %v after its last word, want %v", time.Since(spoke), quiet)
		}
	})
}
