package client

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
)

func TestABadAddressIsRefusedAndNotRepeated(t *testing.T) {
	for _, address := range []string{"", "localhost:4170", "ftp://host", "http://", "http://me:hidden@host", "http://host/#code=hidden"} {
		if _, err := New(Config{URL: address}); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestAnotherServersAnswerIsNoSuccess(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("/login", http.StatusFound))
	defer server.Close()
	c, err := New(Config{URL: server.URL + "/"})
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.Stop(t.Context())
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != http.StatusFound || !strings.Contains(err.Error(), "address") {
		t.Errorf("got %v", err)
	}
}

func TestHalfAFrameIsNotDelivered(t *testing.T) {
	var got []int
	for n, err := range frames[int](strings.NewReader("retry: 3000\r\n\r\n: comment\n\ndata: 1\r\n\r\ndata: 2")) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, n)
	}
	if len(got) != 1 || got[0] != 1 {
		t.Errorf("got %v", got)
	}
}
