package jsonrpc_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
)

func TestAnswerComesAfterABurstAndBeforeTheEnd(t *testing.T) {
	const burst = 20_000
	input := strings.Repeat(`{"method":"update","params":{}}`+"\n", burst) + `{"jsonrpc":"2.0","id":1,"result":"done"}`
	var answered <-chan jsonrpc.Response
	handled := 0
	conn := jsonrpc.New(jsonrpc.Config{In: strings.NewReader(input), Out: io.Discard, Handle: func(jsonrpc.Message) bool {
		if len(answered) == 0 {
			handled++
		}
		return true
	}})
	answered, _ = conn.Start("prompt", nil)
	unanswered, _ := conn.Start("prompt", nil)
	if err := conn.Run(); err != nil {
		t.Fatal(err)
	}
	var result string
	if err := (<-answered).Decode(&result); err != nil || result != "done" || handled != burst {
		t.Errorf("got %q and %v after %d updates", result, err, handled)
	}
	if err := (<-unanswered).Decode(nil); !errors.Is(err, jsonrpc.ErrClosed) {
		t.Errorf("the unanswered call got %v", err)
	}
	if _, err := conn.Start("prompt", nil); !errors.Is(err, jsonrpc.ErrClosed) {
		t.Errorf("a call after the end got %v", err)
	}
}

func TestOddLines(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	input := strings.Join([]string{
		"a banner", "", "[1]", `{"method":"torn`, strings.Repeat("[", 90_000),
		`{"id":"a","method":"craft/unknown"}` + "\r",
		`{"method":"known","params":{"text":"` + long + `"}}`,
		`{"id":7,"method":"known","params":"` + long + `"}`,
		`{"jsonrpc":"2.0","id":1,"result":"` + long + `"}`,
		`{"jsonrpc":"2.0","id":2,"error":"in plain words"}`,
		`{"id":null,"method":"known","params":1}`,
	}, "\n")
	var out bytes.Buffer
	var handled []string
	skipped := 0
	conn := jsonrpc.New(jsonrpc.Config{
		In: strings.NewReader(input), Out: &out, MaxLine: 100_000, Skipped: func(int) { skipped++ },
		Handle: func(m jsonrpc.Message) bool {
			handled = append(handled, fmt.Sprint(m.Method, m.ID, " ", m.Cut))
			return m.Method == "known"
		},
	})
	tooLarge, _ := conn.Start("one", nil)
	refused, _ := conn.Start("two", nil)
	if err := conn.Run(); err != nil {
		t.Fatal(err)
	}
	conn.Flush()
	if want := []string{`craft/unknown"a" false`, "known true", "known false"}; !slices.Equal(handled, want) || skipped != 7 {
		t.Errorf("handled %q and skipped %d", handled, skipped)
	}
	for _, want := range []string{`"id":"a","error":{"code":-32601`, `"id":7,"error":{"code":-32602`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %s in %s", want, &out)
		}
	}
	if got := fmt.Sprint((<-tooLarge).Decode(nil), "; ", (<-refused).Decode(nil)); got != "the answer is too large; in plain words" {
		t.Errorf("the calls got: %s", got)
	}
}

func TestPeerThatStopsReadingBlocksNobody(t *testing.T) {
	unread, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	defer out.Close()
	conn := jsonrpc.New(jsonrpc.Config{Out: out, Stall: time.Millisecond})
	if _, err := conn.Start("prompt", strings.Repeat("x", 4<<20)); err != nil {
		t.Fatal(err)
	}
	<-conn.Broken()
	if _, err := conn.Start("prompt", nil); !errors.Is(err, jsonrpc.ErrClosed) {
		t.Errorf("a later call got %v", err)
	}
}
