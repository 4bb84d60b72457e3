package supervisor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
)

const (
	// roleEnv turns the test binary into a worker with the quirk that it names.
	roleEnv = "FAKE_WORKER"
	secret  = "123:canary/secret+1"
	version = "v1.2.3"
	bigSize = 5 << 20
	slowFor = 400 * time.Millisecond
)

func TestMain(m *testing.M) {
	if quirk := os.Getenv(roleEnv); quirk != "" {
		runFake(quirk)
		return
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/chanfleet/chanfleet/internal/child.spawnForever"))
}

// fake is a worker whose adapters do what their channel's type says.
type fake struct {
	workerpb.UnimplementedWorkerServer
	workerpb.UnimplementedAdminServer
	quirk  string
	broker *plugin.GRPCBroker
	stderr *os.File
}

func runFake(quirk string) {
	f := &fake{quirk: quirk, stderr: os.Stderr}
	terms := make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	go func() {
		if <-terms; quirk != "ignores-term" {
			syscall.Exit(0)
		}
	}()
	switch quirk {
	case "no-handshake":
		time.Sleep(time.Hour)
	case "panics":
		panic("boom " + secret)
	case "shares-stderr":
		grandchild := exec.Command("cat")
		grandchild.Stdin, grandchild.Stderr, grandchild.SysProcAttr = os.Stdin, os.Stderr, &syscall.SysProcAttr{Setsid: true}
		if err := grandchild.Start(); err != nil {
			panic(err)
		}
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: ipc.Handshake, GRPCServer: ipc.NewServer, Logger: hclog.NewNullLogger(),
		Plugins: plugin.PluginSet{ipc.PluginName: ipc.Plugin{Serve: func(broker *plugin.GRPCBroker) ipc.WorkerServer {
			f.broker = broker
			return f
		}}},
	})
}

// surroundings is what a fake reports of its process.
type surroundings struct {
	Args, Env []string
	Dir       string
}

func (f *fake) GetPairing(context.Context, *workerpb.ChannelName) (*workerpb.Pairing, error) {
	dir, _ := os.Getwd()
	data, err := json.Marshal(surroundings{os.Args[1:], os.Environ(), dir})
	return &workerpb.Pairing{Senders: []string{string(data)}}, err
}

func (f *fake) Supervise(s workerpb.Worker_SuperviseServer) error {
	if f.quirk == "late" {
		time.Sleep(5500 * time.Millisecond) // Longer than the broker keeps an offer.
	}
	_ = s.Send(&workerpb.Report{Kind: &workerpb.Report_Hello{Hello: &workerpb.Hello{Version: version}}})
	order, err := s.Recv()
	var channels []config.Channel
	if err != nil || json.Unmarshal(order.GetStart().GetChannels(), &channels) != nil {
		return io.ErrUnexpectedEOF
	}
	start := order.GetStart()
	for _, channel := range channels {
		if err := f.connect(s, channel, start); err != nil {
			return err
		}
	}
	_ = s.Send(&workerpb.Report{Kind: &workerpb.Report_Ready{Ready: &workerpb.Ready{HttpSocket: "/http"}}})
	if f.quirk == "recovers" {
		report(s, &workerpb.Adapter{Channel: channels[0].Name, State: workerpb.AdapterState_ADAPTER_STATE_CONNECTED})
	}
	watch := make(chan bool)
	go func() {
		watch <- start.GetWatch()
		for order, err := s.Recv(); err == nil; order, err = s.Recv() {
			watch <- order.GetWatch()
		}
	}()
	for beat := time.Tick(time.Duration(start.GetHeartbeatMs()) * time.Millisecond); ; {
		select {
		case <-beat:
			_ = s.Send(&workerpb.Report{Kind: &workerpb.Report_Heartbeat{Heartbeat: &emptypb.Empty{}}})
		case on := <-watch:
			_ = s.Send(&workerpb.Report{Kind: &workerpb.Report_Event{Event: fmt.Append(nil, on)}})
		}
	}
}

func report(s workerpb.Worker_SuperviseServer, adapter *workerpb.Adapter) {
	_ = s.Send(&workerpb.Report{Kind: &workerpb.Report_Adapter{Adapter: adapter}})
}

func (f *fake) connect(s workerpb.Worker_SuperviseServer, channel config.Channel, start *workerpb.Start) error {
	report(s, &workerpb.Adapter{Channel: channel.Name})
	switch channel.Type {
	case "refused":
		report(s, &workerpb.Adapter{
			Channel: channel.Name, State: workerpb.AdapterState_ADAPTER_STATE_ERROR, Code: strings.Repeat("c", 100),
			Message: "GET /bot" + url.QueryEscape(secret) + ":\x1b" + strings.Repeat("é", 600),
		})
		if order, _ := s.Recv(); order.GetAck() == nil {
			return io.ErrUnexpectedEOF
		}
		return nil
	case "hangs":
		time.Sleep(time.Hour)
	case "slow":
		time.Sleep(slowFor)
	case "logs":
		fmt.Fprint(f.stderr, "split "+secret[:8])
		time.Sleep(20 * time.Millisecond) // Lets the halves arrive apart.
		fmt.Fprintln(f.stderr, secret[8:]+" end")
		fmt.Fprintln(f.stderr, strings.Repeat("x", 16<<10-8)+secret+strings.Repeat("x", 1<<20))
		fmt.Fprintln(os.Stderr, "swapped stderr "+secret)
		fmt.Println("swapped stdout " + secret)
	case "calls":
		conn, err := f.broker.Dial(start.GetBrokerId())
		if err != nil {
			return err
		}
		if _, err := agentpb.NewAgentsClient(conn).Open(s.Context(), &agentpb.Session{Channel: start.GetBootId(), Dir: channel.Instructions}); err != nil {
			return err
		}
	}
	report(s, &workerpb.Adapter{Channel: channel.Name, State: workerpb.AdapterState_ADAPTER_STATE_CONNECTED})
	return nil
}
