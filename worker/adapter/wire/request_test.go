package wire_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func newClient(t *testing.T, proxy string) *http.Client {
	t.Helper()
	client, err := wire.NewClient(proxy)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func TestFailuresAreClassifiedWithoutTheURL(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "7")
			http.Error(w, `{"path":"`+r.URL.Path+`"}`, code)
		}
	}
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		want  chat.Fault
	}{
		"no server": {nil, chat.Passing},
		"502":       {status(502), chat.Passing},
		"429":       {status(429), chat.Limited},
		"401":       {status(401), chat.Unauthorized},
		"403":       {status(403), chat.Refused},
		"no answer": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, chat.Unconfirmed},
		"cut body":  {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, chat.Unconfirmed},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(c.serve)
			defer server.Close()
			if c.serve == nil {
				server.Close()
			}
			client, url := newClient(t, ""), server.URL+"/canary"
			_, err := wire.Do(t.Context(), client, wire.Request{URL: url, JSON: 1}, nil)
			got := chat.Classify(err)
			if got.Fault != c.want || strings.Contains(err.Error(), "canary") || c.want == chat.Limited && got.Wait != 7*time.Second {
				t.Errorf("got %#v (%v)", got, err)
			}
		})
	}
}

func TestBadProxyIsRefusedWithoutItsPassword(t *testing.T) {
	for _, proxy := range []string{"localhost:8080", "ftp://me:canary@localhost", "http://me:canary@[", "http://"} {
		if _, err := wire.NewClient(proxy); err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: %v", proxy, err)
		}
	}
}

func TestTokenIsFetchedOnceForAllCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetched, hidden atomic.Int32
		token := wire.NewToken(func(context.Context) (string, time.Duration, error) {
			time.Sleep(time.Second)
			return fmt.Sprint(fetched.Add(1)), time.Hour, nil
		}, func(string) { hidden.Add(1) })
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				if err := token.Do(t.Context(), func(value string) error {
					if value == "1" {
						return wire.StatusError(http.StatusUnauthorized, nil)
					}
					return nil
				}); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if fetched.Load() != 2 || hidden.Load() != 2 {
			t.Errorf("%d fetched and %d hidden, want 2", fetched.Load(), hidden.Load())
		}
		time.Sleep(time.Hour - time.Second)
		if value, _ := token.Get(t.Context()); value != "3" {
			t.Errorf("token %s is used to its last second", value)
		}
	})
}

func TestCredentialsFollowARedirectOnlyWithinTheirHost(t *testing.T) {
	mux := http.NewServeMux()
	first, other := httptest.NewServer(mux), httptest.NewServer(mux)
	defer first.Close()
	defer other.Close()
	mux.HandleFunc("/from", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("to"), http.StatusTemporaryRedirect)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.Header.Values("Authorization"))+len(r.Header.Values("X-Access-Token")))
	})
	header := http.Header{"Authorization": {"Bearer canary"}, "X-Access-Token": {"canary"}}
	for to, want := range map[string]int{first.URL: 2, other.URL: 0} {
		got := -1
		_, err := wire.Do(t.Context(), newClient(t, ""), wire.Request{URL: first.URL + "/from?to=" + to, Header: header}, &got)
		if err != nil || got != want {
			t.Errorf("%d credentials arrived, want %d: %v", got, want, err)
		}
	}
}

func TestWriteThatARedirectTurnsIntoAReadFails(t *testing.T) {
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") }))
	defer moved.Close()
	for status, loses := range map[int]bool{
		http.StatusMovedPermanently: true, http.StatusFound: true, http.StatusSeeOther: false, http.StatusPermanentRedirect: false,
	} {
		old := httptest.NewServer(http.RedirectHandler(moved.URL+"/canary", status))
		t.Cleanup(old.Close)
		client, url := newClient(t, ""), old.URL+"/canary"
		if _, err := wire.Do(t.Context(), client, wire.Request{URL: url}, nil); err != nil {
			t.Errorf("a read after %d: %v", status, err)
		}
		_, err := wire.Do(t.Context(), client, wire.Request{URL: url, JSON: "answer"}, nil)
		told := wire.Is(err, chat.Passing) && strings.Contains(err.Error(), moved.URL) && !strings.Contains(err.Error(), "canary")
		if loses && !told || !loses && err != nil {
			t.Errorf("a write after %d: %v", status, err)
		}
	}
}
