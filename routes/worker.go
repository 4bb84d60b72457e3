package routes

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
)

const (
	// callTimeout bounds a request's call to a worker.
	callTimeout = 30 * time.Second
	// depthTimeout is short, so that a frozen worker cannot hold up a status.
	depthTimeout = time.Second
)

// meanings says what a worker's refusals mean on one route. The entry for
// codes.Unknown stands for all that are not listed.
type meanings map[codes.Code]meaning

// meaning has a text that may be followed by the worker's own.
type meaning struct {
	code api.Code
	text string
}

// of translates the outcome of a call to a worker.
func (m meanings) of(err error) error {
	if _, translated := errors.AsType[*api.Error](err); err == nil || translated {
		return err
	}
	reason, fromWorker := status.FromError(err)
	if !fromWorker {
		reason = status.FromContextError(err)
	}
	found, ok := m[reason.Code()]
	if !ok && (workerGone(err) || reason.Code() == codes.DeadlineExceeded) {
		found, ok = meaning{api.CodeWorkerUnavailable, "the worker cannot take this now; see `channel status` and try again"}, true
	}
	if !ok {
		if found, ok = m[codes.Unknown]; !ok {
			return err
		}
	}
	if reason.Code() == codes.NotFound {
		return api.Errorf(found.code, "%s", found.text) // The worker has nothing to add.
	}
	return api.Errorf(found.code, "%s (%s)", found.text, reason.Message())
}

// workerGone reports whether a call failed because its worker or channel stopped.
func workerGone(err error) bool {
	return status.Code(err) == codes.Unavailable || status.Code(err) == codes.Canceled
}

// storeCall needs only a workspace's store.
type storeCall[Result any] func(context.Context, workerpb.WorkerClient) (Result, error)

// inStore makes a call and returns its result. The call must not write the
// response: a slow reader would hold up the calls behind it.
func inStore[Result any](ctx context.Context, stores Stores, root string, errs meanings, call storeCall[Result]) (Result, error) {
	var result Result
	err := stores.Store(ctx, root, func(ctx context.Context, worker workerpb.WorkerClient) (err error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		result, err = call(ctx, worker)
		return err
	})
	if err != nil {
		var none Result // The call may still be running.
		return none, errs.of(err)
	}
	return result, nil
}

// stateWithQueues adds the queue depths of the workers that answer in time.
func stateWithQueues(ctx context.Context, fleet Watcher) api.State {
	ctx, cancel := context.WithTimeout(ctx, depthTimeout)
	defer cancel()
	links := fleet.Links()
	answers := make([]*workerpb.DepthList, len(links))
	var calls sync.WaitGroup
	for i, link := range links {
		calls.Go(func() { answers[i], _ = link.Client.Depths(ctx, &emptypb.Empty{}) }) // No answer, no queue shown.
	}
	calls.Wait()

	queues := map[string]*api.Queue{}
	incidents := map[string]string{}
	for i, answer := range answers {
		incidents[links[i].Root] = answer.GetStoreIncident()
		for _, d := range answer.GetChannels() {
			queues[d.GetChannel()] = &api.Queue{
				Running: int(d.GetRunning()), Queued: int(d.GetQueued()), Outbox: int(d.GetOutbox()), Held: int(d.GetHeld()),
			}
		}
	}
	state := fleet.State()
	state.Workers = slices.Clone(state.Workers)
	for i, worker := range state.Workers {
		adapters := slices.Clone(worker.Adapters)
		for j := range adapters {
			adapters[j].Queue = queues[adapters[j].Name]
		}
		state.Workers[i].Adapters, state.Workers[i].StoreIncident = adapters, incidents[worker.WorkspaceCwd]
	}
	return state
}
