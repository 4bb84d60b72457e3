package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/chanfleet/chanfleet/routes"
)

// lastAnswers is how long requests in flight may take once the fleet has stopped.
const lastAnswers = time.Second

// serveHTTP serves until stop is called. If it cannot go on, it calls broke.
func serveHTTP(listener net.Listener, api *routes.Handler, log *slog.Logger, broke func()) (stop func() error) {
	server := &http.Server{
		Handler:           api,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(api.EndStreams)
	ended := make(chan error, 1)
	go func() {
		ended <- server.Serve(listener)
		broke()
	}()
	return func() error {
		ctx, cancel := context.WithTimeout(context.Background(), lastAnswers)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // Its listener is closed already.
		}
		if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve HTTP: %w", err)
		}
		return nil
	}
}
