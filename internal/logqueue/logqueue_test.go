package logqueue_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"testing/synctest"

	"github.com/chanfleet/chanfleet/internal/logqueue"
)

func TestAStalledReaderCostsOnlyLinesPastTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const written = 3000
		reader, pipe := io.Pipe()
		dropped := make(chan int, 1)
		w := logqueue.New(pipe, func(lines int) { dropped <- lines; pipe.Close() })
		for i := range written {
			fmt.Fprintf(w, "%01023d\n", i)
		}
		all, _ := io.ReadAll(reader)
		kept := bytes.Count(all, []byte("\n"))
		if lost := <-dropped; kept < 1024 || lost == 0 || kept+lost != written {
			t.Errorf("kept %d lines and reported %d as dropped, of %d", kept, lost, written)
		}
	})
}
