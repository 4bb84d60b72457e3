package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const chunkSize = 64 << 10

// server is the plugin's side of the Adapter service.
type server struct {
	adapterpb.UnimplementedAdapterServer

	factory chat.Factory
	broker  *goplugin.GRPCBroker
	opened  atomic.Pointer[opened]
	// receiving makes a Receive wait for one that the worker has abandoned.
	receiving sync.Mutex
}

type opened struct {
	adapter chat.Adapter
	client  *http.Client
}

// adapterAs fails if the adapter lacks an interface.
func adapterAs[T any](s *server) (adapter T, err error) {
	if o := s.opened.Load(); o != nil {
		if adapter, ok := o.adapter.(T); ok {
			return adapter, nil
		}
	}
	return adapter, &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("the plugin's adapter is no %v", reflect.TypeFor[T]())}
}

func (s *server) Open(_ context.Context, request *adapterpb.OpenRequest) (*adapterpb.Opened, error) {
	conn, err := s.broker.Dial(request.GetHost())
	if err != nil {
		return nil, toStatus(err)
	}
	config, err := configure(request, adapterpb.NewHostClient(conn))
	if err != nil {
		return nil, toStatus(err)
	}
	adapter, err := s.factory(config)
	if err != nil {
		return nil, toStatus(err)
	}
	s.opened.Store(&opened{adapter, config.HTTP})
	_, observes := adapter.(chat.Observer)
	return &adapterpb.Opened{Capabilities: encode(adapter.Capabilities()), Observes: observes}, nil
}

func (s *server) Connect(ctx context.Context, _ *emptypb.Empty) (*adapterpb.Account, error) {
	adapter, err := adapterAs[chat.Adapter](s)
	if err != nil {
		return nil, toStatus(err)
	}
	account, err := adapter.Connect(ctx)
	return &adapterpb.Account{Id: account.ID, Name: valid(account.Name)}, s.linkEnded(err)
}

func (s *server) Receive(stream adapterpb.Adapter_ReceiveServer) error {
	adapter, err := adapterAs[chat.Adapter](s)
	if err != nil {
		return toStatus(err)
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	s.receiving.Lock()
	defer s.receiving.Unlock()
	return s.linkEnded(adapter.Receive(stream.Context(), &inboxProxy{stream: stream, cursor: string(first.GetCursor())}))
}

// linkEnded makes the attempt after a failure start on a fresh connection.
func (s *server) linkEnded(err error) error {
	if err != nil {
		s.opened.Load().client.CloseIdleConnections()
	}
	return toStatus(err)
}

// inboxProxy is a chat.Inbox, with one batch under way at a time.
type inboxProxy struct {
	mu     sync.Mutex
	stream adapterpb.Adapter_ReceiveServer
	cursor string
}

func (in *inboxProxy) Accept(ctx context.Context, batch chat.Batch) error {
	envelopes, err := json.Marshal(batch.Envelopes)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if err := in.stream.Send(&adapterpb.Arrival{Batch: &adapterpb.Batch{Envelopes: envelopes, Cursor: []byte(batch.Cursor)}}); err != nil {
		return err
	}
	receipt, err := in.stream.Recv()
	if err != nil {
		return err
	}
	if in.cursor = string(receipt.GetCursor()); receipt.Error != nil {
		return errors.New(receipt.GetError())
	}
	return nil
}

func (in *inboxProxy) Cursor() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.cursor
}

func (in *inboxProxy) Alive() {
	in.mu.Lock()
	defer in.mu.Unlock()
	_ = in.stream.Send(&adapterpb.Arrival{}) // A broken stream ends the context too.
}

// outbound is an adapterpb.Outbound, decoded.
type outbound struct {
	to   chat.Target
	id   chat.MessageID
	part chat.Part
	file chat.File
}

// perform runs a call on an adapter that is a T.
func perform[T any](s *server, request *adapterpb.Outbound, call func(T, outbound) error) (*emptypb.Empty, error) {
	o := outbound{id: chat.MessageID(request.GetMessageId())}
	adapter, err := adapterAs[T](s)
	if err = cmp.Or(err, decode(request.GetTarget(), &o.to), decode(request.GetPart(), &o.part), decode(request.GetFile(), &o.file)); err == nil {
		err = call(adapter, o)
	}
	return &emptypb.Empty{}, toStatus(err)
}

func (s *server) Send(ctx context.Context, request *adapterpb.Outbound) (*adapterpb.Sent, error) {
	var id chat.MessageID
	_, err := perform(s, request, func(a chat.Adapter, o outbound) (err error) {
		id, err = a.Send(ctx, o.to, o.part)
		return err
	})
	return &adapterpb.Sent{MessageId: valid(string(id))}, err
}

func (s *server) Edit(ctx context.Context, request *adapterpb.Outbound) (*emptypb.Empty, error) {
	return perform(s, request, func(a chat.Editor, o outbound) error { return a.Edit(ctx, o.to, o.id, o.part) })
}

func (s *server) Remove(ctx context.Context, request *adapterpb.Outbound) (*emptypb.Empty, error) {
	return perform(s, request, func(a chat.Editor, o outbound) error { return a.Remove(ctx, o.to, o.id) })
}

func (s *server) Typing(ctx context.Context, request *adapterpb.Outbound) (*emptypb.Empty, error) {
	return perform(s, request, func(a chat.Typist, o outbound) error { return a.Typing(ctx, o.to) })
}

func (s *server) Upload(ctx context.Context, request *adapterpb.Outbound) (*emptypb.Empty, error) {
	return perform(s, request, func(a chat.Uploader, o outbound) error { return a.Upload(ctx, o.to, o.file) })
}

func (s *server) Download(request *adapterpb.DownloadRequest, stream adapterpb.Adapter_DownloadServer) error {
	var attachment chat.Attachment
	adapter, err := adapterAs[chat.Downloader](s)
	if err := cmp.Or(err, decode(request.GetAttachment(), &attachment)); err != nil {
		return toStatus(err)
	}
	body, err := adapter.Download(stream.Context(), attachment)
	if err != nil {
		return toStatus(err)
	}
	defer body.Close()
	for err = stream.Send(&adapterpb.Chunk{}); err == nil; {
		data := make([]byte, chunkSize) // gRPC may keep a message that was sent.
		n, failure := body.Read(data)
		err = cmp.Or(stream.Send(&adapterpb.Chunk{Data: data[:n]}), failure)
	}
	if err == io.EOF { //nolint:errorlint // A wrapped one is a failure.
		return nil
	}
	return toStatus(err)
}

func (s *server) Observe(_ context.Context, request *adapterpb.Lifecycle) (_ *emptypb.Empty, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = toStatus(fmt.Errorf("panic: %v", cause))
		}
	}()
	var event chat.Event
	observer, err := adapterAs[chat.Observer](s)
	if err = cmp.Or(err, decode(request.GetEvent(), &event)); err == nil {
		err = observer.OnTaskLifecycle(event)
	}
	return &emptypb.Empty{}, toStatus(err)
}
