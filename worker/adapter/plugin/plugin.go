// Package plugin runs an adapter as an executable of its own. A plugin's main
// function calls [Serve]; the worker calls [Factory].
package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/chanfleet/chanfleet/proto/adapterpb"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	serviceName = "adapter"
	// pingEvery is how long a silent plugin goes unchecked. One that is frozen is
	// replaced after twice that.
	pingEvery = time.Minute
)

var handshake = goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "CHANFLEET_PLUGIN", MagicCookieValue: "adapter"}

// service is the adapter as go-plugin sees it.
type service struct {
	goplugin.NetRPCUnsupportedPlugin
	// server is set only in the plugin.
	server *server
}

// connection is what dispensing a service gives the worker.
type connection struct {
	adapterpb.AdapterClient
	broker *goplugin.GRPCBroker
}

func (s service) GRPCServer(broker *goplugin.GRPCBroker, to *grpc.Server) error {
	s.server.broker = broker
	adapterpb.RegisterAdapterServer(to, s.server)
	return nil
}

func (service) GRPCClient(_ context.Context, broker *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return connection{adapterpb.NewAdapterClient(conn), broker}, nil
}

// toStatus carries an error's classification across.
func toStatus(err error) error {
	if err == nil {
		return nil
	}
	known := chat.Classify(err)
	detailed, invalid := status.New(codes.Unknown, valid(err.Error())).WithDetails(&adapterpb.Failure{
		Fault: int32(known.Fault), Code: valid(known.Code), Wait: durationpb.New(known.Wait), MovedTo: valid(string(known.MovedTo)),
	})
	if invalid != nil {
		return errors.Join(err, invalid)
	}
	return detailed.Err()
}

// fromStatus returns the error that the other side gave, or nil if the call itself failed.
func fromStatus(err error) *chat.Error {
	answer := status.Convert(err)
	for _, detail := range answer.Details() {
		if f, ok := detail.(*adapterpb.Failure); ok {
			fault := chat.Fault(f.GetFault())
			if fault < chat.Passing || fault > chat.Refused { // of a later version
				fault = chat.Passing
			}
			return &chat.Error{
				Fault: fault, Code: f.GetCode(), Wait: f.GetWait().AsDuration(), MovedTo: chat.ID(f.GetMovedTo()), Err: errors.New(answer.Message()),
			}
		}
	}
	return nil
}

// valid makes text fit for a protobuf string.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// plain lists the values of package chat that always have a JSON form.
type plain interface {
	chat.Capabilities | chat.Target | chat.Part | chat.File | chat.Attachment | chat.Event
}

func encode[T plain](value T) []byte {
	data, _ := json.Marshal(value) //nolint:errchkjson // See plain.
	return data
}

// decode leaves out as it is if there is no data.
func decode[T plain](data []byte, out *T) error {
	if len(data) == 0 {
		return nil
	}
	return json.Unmarshal(data, out)
}
