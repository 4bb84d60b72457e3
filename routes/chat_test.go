package routes

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
)

// serveChat runs the web channel with that handler in its worker.
func (r *rig) serveChat(handler http.HandlerFunc) *httptest.Server {
	dir := must(os.MkdirTemp("", "chat")) // The test's own folder is too long for a socket.
	r.workers.socket = filepath.Join(dir, "http")
	server := &httptest.Server{Listener: must(net.Listen("unix", r.workers.socket)), Config: &http.Server{Handler: handler}}
	server.Start()
	r.t.Cleanup(func() {
		server.Close()
		r.ok(os.RemoveAll(dir))
	})
	r.run("my page")
	return server
}

func TestTheChatProxyPassesOnAllButCredentials(t *testing.T) {
	r := newRig(t)
	worker := r.serveChat(func(w http.ResponseWriter, request *http.Request) {
		size, _ := io.Copy(io.Discard, request.Body)
		w.Header().Set("Set-Cookie", "planted=1")
		w.Header().Set("Content-Security-Policy", "default-src *")
		fmt.Fprintf(w, "%s %s, %d bytes, credentials %q", request.Method, request.RequestURI, size, request.Header.Get("Authorization")+request.Header.Get("Cookie"))
	})
	got := r.send("GET /chat/my%20page/files/a%2Fb?c=d", "", "Cookie", "other=1").want(http.StatusOK, `GET /my%20page/files/a%2Fb?c=d, 0 bytes, credentials ""`)
	if got.header.Get("Set-Cookie") != "" || !strings.Contains(got.header.Get("Content-Security-Policy"), "sandbox") {
		t.Errorf("headers: %v", got.header)
	}
	r.send("POST /chat/my%20page/files", strings.Repeat("x", maxUploadBytes), r.login(`{"token":"`+token+`"}`)...).
		want(http.StatusOK, `26214400 bytes, credentials ""`)
	r.send("GET /chat/my%20page/%2E%2E/ops/", "").refused(http.StatusBadRequest, api.CodeInvalidRequest)

	for _, length := range []int64{2 * maxUploadBytes, -1} {
		request := httptest.NewRequestWithContext(r.ctx, http.MethodPost, "/chat/my%20page/files", strings.NewReader(strings.Repeat("x", 2*maxUploadBytes)))
		request.Header.Set("Authorization", "Bearer "+token)
		request.ContentLength = length
		recorder := httptest.NewRecorder()
		if r.handler.ServeHTTP(recorder, request); recorder.Code != http.StatusRequestEntityTooLarge {
			t.Errorf("an upload of length %d got %d %s", length, recorder.Code, recorder.Body)
		}
	}
	worker.Close()
	r.send("GET /chat/my%20page/", "").refused(http.StatusServiceUnavailable, api.CodeWorkerUnavailable)
}

func TestTheChatProxyStreams(t *testing.T) {
	r := newRig(t)
	left := make(chan struct{})
	r.serveChat(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: \"first\"\n\n")
		w.(http.Flusher).Flush()
		<-request.Context().Done()
		close(left)
	})
	stream := r.open("GET /chat/my%20page/events", "") // It counts as a stream with no Accept, too.
	defer stream.Body.Close()
	same(t, readFrames[string](t, stream.Body, 1)[0].data, `"first"`)
	r.handler.EndStreams()
	if <-left; r.ctx.Err() != nil {
		t.Error("the stream outlived the daemon's")
	}
}
