package manager

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/workspace"
)

// drain lets the workers answer their running turns, until ctx ends. One that dies
// meanwhile is replaced, once. Whatever is unfinished stays in the store.
func (f *fleet) drain(ctx context.Context) {
	type outcome struct {
		slot *slot
		died bool
	}
	outcomes, draining := make(chan outcome), 0
	begin := func(slots ...*slot) {
		for _, s := range slots {
			if s.phase == fleetstate.WorkerRunning { // One that failed to start is stopped with the rest.
				draining++
				go func(worker Worker) { outcomes <- outcome{s, diesDraining(ctx, worker)} }(s.worker)
			}
		}
	}
	present := slices.DeleteFunc(f.ordered(), func(s *slot) bool { return !s.running() })
	absent := f.absent(present)
	begin(present...)
	f.start(ctx, absent, outage)
	begin(absent...)

	replaced := map[*slot]bool{}
	for ; draining > 0; draining-- {
		if ended := <-outcomes; ended.died && !replaced[ended.slot] {
			replaced[ended.slot] = true
			f.config.Log.Warn("worker is restarted to answer its turns", "workspace", ended.slot.root(), "error", ended.slot.worker.Status().Exit.Reason)
			f.start(ctx, []*slot{ended.slot}, outage)
			begin(ended.slot)
		}
	}
}

// diesDraining drains a worker, and reports whether it exited with time to spare.
func diesDraining(ctx context.Context, worker Worker) bool {
	if _, err := worker.Client().Drain(ctx, &emptypb.Empty{}); err == nil {
		return false
	}
	select {
	case <-worker.Done():
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// absent returns a slot for each committed group that the shutdown found between two
// workers, in a replacement or after a crash. Its turns need a worker to be answered.
func (f *fleet) absent(present []*slot) (slots []*slot) {
	for _, group := range f.groups {
		root := group.Workspace.Root
		if s := f.slots[root]; s != nil && (s.phase == fleetstate.WorkerFailed || slices.Contains(present, s)) {
			continue
		}
		if !f.contested(group) && f.takeLease() == nil {
			f.slots[root] = &slot{group: group}
			slots = append(slots, f.slots[root])
		}
	}
	return slots
}

// noticeTime is how long a worker may take to tell its chats of cancelled turns.
const noticeTime = 2 * time.Second

// closeTurns cancels the turns of the channels that a change stops, while their workers
// can still say so. If the change also starts a channel, it may well be undone, so the
// turns are left until it has committed.
func (f *fleet) closeTurns(ctx context.Context, staying []workspace.Group) {
	running, kept := namesOf(f.groups), namesOf(staying)
	if slices.ContainsFunc(kept, func(name string) bool { return !slices.Contains(running, name) }) {
		return
	}
	var telling []*slot
	for _, turn := range f.config.Agents.Turns() {
		s := f.slots[turn.Owner]
		if s != nil && s.running() && slices.Contains(s.group.Names(), turn.Channel) && !slices.Contains(kept, turn.Channel) && !slices.Contains(telling, s) {
			telling = append(telling, s)
		}
	}
	if len(telling) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, noticeTime)
	defer cancel()
	drain := func(ctx context.Context) {
		inParallel(telling, func(s slot) error {
			_, err := s.worker.Client().Drain(ctx, &emptypb.Empty{}) // What is left untold is told at the channel's next start.
			return err
		})
	}
	// The first drain is only to keep a queued message from taking a cancelled turn's place.
	brief, end := context.WithTimeout(ctx, noticeTime/10)
	defer end()
	drain(brief)
	f.config.Agents.Retain(channelsOf(staying))
	drain(ctx)
}
