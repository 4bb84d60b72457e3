package routes

import (
	"sync"
	"testing"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

func TestNobodyJoinsASessionBeforeItsModeIsKnown(t *testing.T) {
	r := newRig(t)
	opener := &sessionOpener{open: r.agents.Sessions()}
	yolo := agent.Spec{Root: r.roots[0], Agent: must(r.fleet.Snapshot().Agent(r.roots[0])), ApprovalMode: config.ApprovalYolo, Shared: true}
	careful := yolo
	careful.ApprovalMode = config.ApprovalDefault

	// The second client attaches while the first one's call has yet to return.
	var second sync.WaitGroup
	attached := make(chan struct{})
	_, _, err := opener.join(yolo, func() (*agent.Session, bool, error) {
		one, was, err := opener.open.Create(r.ctx, yolo)
		second.Go(func() {
			_, _, err := opener.join(careful, func() (*agent.Session, bool, error) {
				defer close(attached)
				return opener.open.Create(r.ctx, careful)
			})
			if api.CodeOf(err) != api.CodeSessionConflict {
				t.Errorf("one who asked for the default mode got %v", err)
			}
		})
		<-attached
		return one, was, err
	})
	second.Wait()
	r.ok(err)
}
