package routes

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/records"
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
	if _, translated := errors.AsType[*api.Error](fromManager(err)); err == nil || translated {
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

// recordsOf reaches a workspace's records, whether or not its channels run.
func recordsOf(fleet *manager.Manager, root string, errs meanings) records.Workspace {
	return func(ctx context.Context, use func(context.Context, workerpb.AdminClient) error) error {
		return errs.of(fleet.Store(ctx, root, use))
	}
}

// askEach calls the workers side by side. The answer of one that fails or is slow is nil.
func askEach[In, Out any](ctx context.Context, links []manager.Link, call func(ipc.Worker, context.Context, In, ...grpc.CallOption) (*Out, error), in In) []*Out {
	ctx, cancel := context.WithTimeout(ctx, depthTimeout)
	defer cancel()
	answers := make([]*Out, len(links))
	var calls sync.WaitGroup
	for i, link := range links {
		calls.Go(func() { answers[i], _ = call(link.Client, ctx, in) })
	}
	calls.Wait()
	return answers
}

// stateWithQueues adds the queue depths of the workers that answer in time.
func stateWithQueues(ctx context.Context, fleet *manager.Manager) api.State {
	links := fleet.Links()
	answers := askEach(ctx, links, ipc.Worker.Status, &emptypb.Empty{})

	queues := map[string]*api.Queue{}
	incidents := map[string]string{}
	for i, answer := range answers {
		incidents[links[i].Root] = answer.GetStoreIncident()
		for _, d := range answer.GetChannels() {
			queues[d.GetChannel()] = records.Queue(d)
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
