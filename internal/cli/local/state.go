package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/ipc"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/records"
	"github.com/chanfleet/chanfleet/worker"
	"github.com/chanfleet/chanfleet/worker/admin"
	"github.com/chanfleet/chanfleet/worker/store"
)

// States lists the state folder of each workspace that has run in this home.
func States(h home.Home) ([]string, error) {
	entries, err := os.ReadDir(h.Channels())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, entry := range entries {
		dir := filepath.Join(h.Channels(), entry.Name())
		if _, err := os.Stat(filepath.Join(dir, store.FileName)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// WithStore opens the store in a state folder for as long as use runs.
func WithStore(dir string, access store.Access, use func(*store.DB) error) error {
	db, err := store.Open(dir, access)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// Records reaches the records in a state folder: through `channel start` if that
// runs on them, since it keeps replies in memory too, and else in this process.
func (s *Setup) Records(dir string) records.Workspace {
	return func(ctx context.Context, use func(context.Context, workerpb.AdminClient) error) error {
		conn, err := s.dialAdmin(dir)
		if err != nil {
			return err
		}
		defer conn.Close()
		switch err := use(ctx, workerpb.NewAdminClient(conn)); status.Code(err) {
		case codes.OK:
			return nil
		case codes.Unavailable, codes.DeadlineExceeded:
			return fmt.Errorf("`channel start` does not answer; it may be suspended, of an older version, or another user's: %s", status.Convert(err).Message())
		default:
			return errors.New(status.Convert(err).Message())
		}
	}
}

func (s *Setup) dialAdmin(dir string) (ipc.Conn, error) {
	if s.Standalone() && s.Home.State(s.Service.Workers[0].WorkspaceCwd) == dir {
		return ipc.Dial("unix:" + s.Service.Socket)
	}
	return ipc.InProcess(workerpb.RegisterAdminServer, workerpb.AdminServer(admin.Service{
		Store:  func(access store.Access, use func(*store.DB) error) error { return WithStore(dir, access, use) },
		Worker: func() *worker.Worker { return nil }, Secrets: s.secrets,
	}))
}
