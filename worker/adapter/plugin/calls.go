package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"

	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// method is one of adapterpb.AdapterClient's.
type method[In, Out any] func(adapterpb.AdapterClient, context.Context, In, ...grpc.CallOption) (Out, error)

// call makes one attempt. If the plugin gives no answer, the fault is unanswered.
func call[In, Out any](ctx context.Context, r *remote, m method[In, Out], request In, unanswered chat.Fault) (answer Out, err error) {
	p, err := r.live()
	if err != nil {
		return answer, err
	}
	answer, err = m(p.AdapterClient, ctx, request)
	return answer, classify(err, unanswered)
}

func classify(err error, unanswered chat.Fault) error {
	if err == nil {
		return nil
	}
	if known := fromStatus(err); known != nil {
		return known
	}
	return &chat.Error{Fault: unanswered, Err: fmt.Errorf("no answer from the plugin: %w", err)}
}

func (r *remote) Send(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	sent, err := call(ctx, r, adapterpb.AdapterClient.Send, &adapterpb.Outbound{Target: encode(to), Part: encode(part)}, chat.Unconfirmed)
	return chat.MessageID(sent.GetMessageId()), err
}

func (r *remote) Edit(ctx context.Context, to chat.Target, id chat.MessageID, part chat.Part) error {
	_, err := call(ctx, r, adapterpb.AdapterClient.Edit, &adapterpb.Outbound{Target: encode(to), MessageId: string(id), Part: encode(part)}, chat.Passing)
	return err
}

func (r *remote) Remove(ctx context.Context, to chat.Target, id chat.MessageID) error {
	_, err := call(ctx, r, adapterpb.AdapterClient.Remove, &adapterpb.Outbound{Target: encode(to), MessageId: string(id)}, chat.Passing)
	return err
}

func (r *remote) Typing(ctx context.Context, to chat.Target) error {
	_, err := call(ctx, r, adapterpb.AdapterClient.Typing, &adapterpb.Outbound{Target: encode(to)}, chat.Passing)
	return err
}

func (r *remote) Upload(ctx context.Context, to chat.Target, file chat.File) error {
	_, err := call(ctx, r, adapterpb.AdapterClient.Upload, &adapterpb.Outbound{Target: encode(to), File: encode(file)}, chat.Unconfirmed)
	return err
}

func (r *remote) Download(ctx context.Context, attachment chat.Attachment) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := call(ctx, r, adapterpb.AdapterClient.Download, &adapterpb.DownloadRequest{Attachment: encode(attachment)}, chat.Passing)
	if err == nil {
		_, err = stream.Recv()
		err = classify(err, chat.Passing)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return &download{stream: stream, cancel: cancel}, nil
}

// download reads a file as its chunks arrive.
type download struct {
	stream adapterpb.Adapter_DownloadClient
	cancel context.CancelFunc
	rest   []byte
}

func (d *download) Read(p []byte) (int, error) {
	for len(d.rest) == 0 {
		chunk, err := d.stream.Recv()
		if errors.Is(err, io.EOF) {
			return 0, io.EOF
		} else if err != nil {
			return 0, classify(err, chat.Passing)
		}
		d.rest = chunk.GetData()
	}
	n := copy(p, d.rest)
	d.rest = d.rest[n:]
	return n, nil
}

func (d *download) Close() error {
	d.cancel()
	return nil
}
