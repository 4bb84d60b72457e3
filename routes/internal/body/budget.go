package body

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/chanfleet/chanfleet/routes/api"
)

// BudgetBytes is how much the requests under one Budget may have read together.
const BudgetBytes = 64 << 20

// Budget bounds the memory of bodies that must be read before their sender is known.
// It counts bytes and not requests, so idle connections take nothing from it.
type Budget struct{ used atomic.Int64 }

// Charge counts what is read of the request's body, until release is called.
func (b *Budget) Charge(r *http.Request) (release func()) {
	charged := &chargedBody{ReadCloser: r.Body, budget: b}
	r.Body = charged
	return func() { b.used.Add(-charged.read) }
}

type chargedBody struct {
	io.ReadCloser
	budget *Budget
	read   int64
}

func (c *chargedBody) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.read += int64(n)
	if c.budget.used.Add(int64(n)) > BudgetBytes {
		return n, &api.Error{Status: http.StatusServiceUnavailable, Message: "too many large requests are arriving at once; send this one again later"}
	}
	return n, err
}
