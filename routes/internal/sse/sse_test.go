package sse

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuietStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*keepAlive+time.Second)
		defer cancel()
		frames, w := []Frame{{ID: 1, Type: "a", Data: "x\ny"}, {Type: "b", Data: 2}}, httptest.NewRecorder()
		err := NewStreams().Serve(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), func(ctx context.Context) (next []Frame, err error) {
			if next, frames = frames, nil; next == nil {
				<-ctx.Done()
			}
			return next, ctx.Err()
		})
		const want = "retry: 3000\n\nid: 1\nevent: a\ndata: \"x\\ny\"\n\nevent: b\ndata: 2\n\n: keep-alive\n\n: keep-alive\n\n"
		if err != nil || w.Body.String() != want {
			t.Errorf("got %q, %v", w.Body, err)
		}
	})
}

// piped is a response on a connection with no buffer.
type piped struct {
	*httptest.ResponseRecorder
	net.Conn
}

func (p piped) Write(data []byte) (int, error) { return p.Conn.Write(data) }

func TestAReaderIsDroppedOnlyOnceItStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const reads, pace = 10, writeTimeout / 2
		server, reader := net.Pipe()
		go func() {
			for range reads {
				time.Sleep(pace)
				if _, err := reader.Read(make([]byte, writeChunk)); err != nil {
					t.Error(err)
				}
			}
		}()
		start, streams := time.Now(), NewStreams()
		err := streams.Serve(piped{httptest.NewRecorder(), server}, httptest.NewRequest(http.MethodGet, "/", nil), func(context.Context) ([]Frame, error) {
			return []Frame{{Type: "big", Data: strings.Repeat("x", 20*writeChunk)}}, nil
		})
		if took := time.Since(start); err != nil || took != reads*pace+writeTimeout || len(streams.slots) != 0 {
			t.Errorf("ended after %s with %v, and %d slots taken", took, err, len(streams.slots))
		}
	})
}
