// Package tools is the MCP server through which an agent acts in its chat. It lives in the
// daemon, so its address and credentials outlast every worker. It carries nothing out
// itself: a call goes into its turn's log, and the turn's worker returns the result.
package tools

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// Name is what agents know the server by.
const Name = "chanfleet"

const (
	maxRequest = 1 << 20
	// idleTimeout frees the connection that an agent keeps open for each session.
	idleTimeout = 30 * time.Second
)

// Use is one use of a tool, before it is known whose it is.
type Use struct {
	// Scope is what its credential is good for.
	Scope     Scope
	Tool      string
	Arguments json.RawMessage
}

// Server serves the tools on loopback. It opens no port until a session needs it.
type Server struct {
	log    *slog.Logger
	find   func(context.Context, Use) (Turn, error)
	signer signer
	// handlers are by the name of the question tool, which ends a session's address.
	handlers map[string]func() http.Handler

	mu     sync.Mutex
	http   *http.Server
	url    string
	closed bool
}

// NewServer returns a server that gives each use to the turn that find returns. The
// agent is shown find's error.
func NewServer(log *slog.Logger, find func(context.Context, Use) (Turn, error)) *Server {
	s := &Server{log: log, find: find, signer: newSigner()}
	s.handlers = map[string]func() http.Handler{AskUser: s.lazyHandler(AskUser), AskQuestion: s.lazyHandler(AskQuestion)}
	return s
}

func (s *Server) lazyHandler(questionTool string) func() http.Handler {
	return sync.OnceValue(func() http.Handler {
		server := s.define(questionTool)
		// With no state, a session costs no memory here, and no agent holds a stream open.
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequest})
	})
}

// Offer returns the server as a session of that scope is given it, with AskUser or AskQuestion.
// If no port can be had, it logs that and returns nothing: a session is of use without the tools.
func (s *Server) Offer(scope Scope, questionTool string) []acp.MCPServer {
	url, err := s.listen()
	if err != nil {
		s.log.Error("the chat tools cannot be served, so this session has none", "error", err)
		return nil
	}
	return []acp.MCPServer{{
		Type: "http", Name: Name, URL: url + questionTool,
		Headers: []acp.Header{{Name: "Authorization", Value: "Bearer " + s.signer.sign(scope)}},
	}}
}

func (s *Server) listen() (url string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", net.ErrClosed
	}
	if s.http == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		s.url = "http://" + listener.Addr().String() + "/mcp/"
		s.http = &http.Server{
			Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: idleTimeout, IdleTimeout: idleTimeout,
			ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		}
		go s.http.Serve(listener) //nolint:errcheck // It ends with Close, and logs what it cannot accept.
	}
	return s.url, nil
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if _, ok := s.scopeOf(r.Header); !ok {
		// A 401 would send the agent looking for an OAuth login.
		http.Error(w, "this server needs the credential that came with the session", http.StatusForbidden)
		return
	}
	handler := s.handlers[strings.TrimPrefix(r.URL.Path, "/mcp/")]
	if handler == nil {
		http.NotFound(w, r)
		return
	}
	handler().ServeHTTP(w, r)
}

func (s *Server) scopeOf(header http.Header) (Scope, bool) {
	return s.signer.verify(strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
}

// Close closes the port and its connections.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.http == nil {
		return nil
	}
	return s.http.Close()
}
