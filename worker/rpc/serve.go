// Package rpc is the worker process: it offers package worker to a
// supervisor over go-plugin.
package rpc

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-plugin"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/idle"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/admin"
	"github.com/chanfleet/chanfleet/worker/store"
)

// ErrUnsupervised means that someone ran the program by hand.
var ErrUnsupervised = errors.New("serve starts this program; to run channels without serve, use `channel start`")

// service implements ipc.WorkerServer.
type service struct {
	workerpb.UnimplementedWorkerServer
	admin.Service

	home    home.Home
	root    string
	secrets redact.Set
	broker  *plugin.GRPCBroker
	// store opens the store on first use; a failure then reaches the caller.
	store func() (*store.DB, error)

	// life ends when the process should.
	life context.Context
	end  context.CancelFunc
	// supervising is held while the channels run, and guards why they ended.
	supervising sync.Mutex
	failure     error
	worker      atomic.Pointer[worker.Worker]
}

// Serve runs until ctx is done or the supervisor is gone.
func Serve(ctx context.Context) error {
	root := os.Getenv(home.WorkspaceEnv)
	if root == "" || os.Getenv(ipc.Handshake.MagicCookieKey) == "" {
		return ErrUnsupervised
	}
	h, err := home.Locate()
	if err != nil {
		return err
	}
	s := &service{home: h, root: root}
	s.store = sync.OnceValues(func() (*store.DB, error) { return store.Open(h.State(root), store.Owner) })
	s.Service = admin.Service{Worker: s.worker.Load, Secrets: &s.secrets, Store: func(_ store.Access, use func(*store.DB) error) error {
		db, err := s.store()
		if err != nil {
			return err
		}
		return use(db)
	}}
	s.life, s.end = context.WithCancel(ctx)
	defer s.end()

	// These two are slow the first time, and can overlap the handshake.
	go s.store()             //nolint:errcheck // Its next caller gets the error.
	go x509.SystemCertPool() //nolint:errcheck // So does the first TLS connection.
	go idle.Run(s.life)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends with the daemon, however that dies.
		s.end()
	}()
	go func() {
		defer s.end()
		err := ipc.Serve(ipc.Plugin{Serve: func(broker *plugin.GRPCBroker) ipc.WorkerServer {
			s.broker = broker
			return s
		}})
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}()

	<-s.life.Done()
	s.supervising.Lock()
	defer s.supervising.Unlock()
	db, err := s.store()
	if err == nil {
		err = errors.Join(s.failure, db.Close())
	}
	if err != nil {
		return errors.New(s.secrets.String(err.Error()))
	}
	return nil
}
