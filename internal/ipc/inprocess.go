package ipc

import (
	"context"
	"path"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/proto/workerpb"
)

// AdminInProcess calls an Admin service of this process, with no connection.
func AdminInProcess(server workerpb.AdminServer) workerpb.AdminClient {
	return workerpb.NewAdminClient(inProcess{server: server})
}

// inProcess has no streams, and neither has the Admin service.
type inProcess struct {
	grpc.ClientConnInterface
	server workerpb.AdminServer
}

func (c inProcess) Invoke(ctx context.Context, method string, in, out any, _ ...grpc.CallOption) error {
	methods := workerpb.Admin_ServiceDesc.Methods
	i := slices.IndexFunc(methods, func(m grpc.MethodDesc) bool { return m.MethodName == path.Base(method) })
	result, err := methods[i].Handler(c.server, ctx, func(request any) error {
		proto.Merge(request.(proto.Message), in.(proto.Message))
		return nil
	}, nil)
	if err == nil {
		proto.Merge(out.(proto.Message), result.(proto.Message))
	}
	return err
}
