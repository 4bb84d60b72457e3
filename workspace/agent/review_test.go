package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/gittest"
	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestADiffShowsNoLineFromTheMiddleOfAKey(t *testing.T) {
	top := gittest.Repository(t, "mkdir in; cd in; seq 20 >plain; { echo -----BEGIN PRIVATE KEY-----; seq 20; echo -----END PRIVATE KEY-----; } >server.pem")
	r := newRig(t, options{channel: func(c *config.Channel) { c.Cwd = top + "/in" }})
	s := r.open()
	turn := r.run(s, scripted.Do("sh", "for f in plain server.pem; do grep -vx 10 $f >next; mv next $f; done"))
	for what, checkpoint := range map[string]string{"the turn": turn.result.GetChanges().GetId(), "all": ""} {
		changes, err := r.bridge.Diff(t.Context(), &agentpb.CheckpointRequest{Session: s, Checkpoint: checkpoint})
		must(t, err)
		var got strings.Builder
		for _, file := range changes.GetFiles() {
			fmt.Fprintln(&got, file.GetPath(), "protected:", file.GetProtected(), "shown:", file.GetPatch() != "")
		}
		equal(t, what, got.String(), "plain protected: false shown: true\nserver.pem protected: true shown: false\n")
	}
}
