package turn

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table. Queued and started messages never expire. Parked ones pile up while an agent fails for good.
var Table = store.Table{Name: "inbox", Keep: 7 * store.Day, Since: "parked", Capped: "parked IS NOT NULL", PerBot: true}

// row is an input with its place in the life of a message.
type row struct {
	input
	at                int64
	turn, boot, brief string
	call              []byte
}

func loadRows(tx *store.Tx, query string, args ...any) ([]row, error) {
	rows, err := store.All(tx, func(r *row) []any {
		return []any{&r.id, store.AsJSON(&r.Request), &r.at, &r.turn, &r.boot, &r.call, &r.brief}
	}, "SELECT id, request, at, turn, boot, call, brief FROM inbox WHERE "+query, args...)
	for i := range rows {
		rows[i].received = time.UnixMilli(rows[i].at)
	}
	return rows, err
}

func insert(tx *store.Tx, channel string, in *input) error {
	return tx.Exec("INSERT INTO inbox (id, channel, request, at) VALUES (?, ?, ?, ?)",
		in.id, channel, store.AsJSON(&in.Request), in.received.UnixMilli())
}

// markStarted keeps the exact call, so that another worker can repeat it.
func markStarted(tx *store.Tx, t *Turn, bootID string, call *agentpb.Turn, brief string) error {
	encoded, err := proto.Marshal(call)
	if err != nil {
		return err
	}
	for _, in := range t.inputs {
		if err := tx.Exec("UPDATE inbox SET turn = ?, boot = ?, call = ?, brief = ? WHERE id = ?", t.ID, bootID, encoded, brief, in.id); err != nil {
			return err
		}
		encoded = nil
	}
	return nil
}

func markQueued(tx *store.Tx, inputs []*input) error {
	return eachRow(tx, inputs, "UPDATE inbox SET turn = '', boot = '', call = NULL WHERE id = ?")
}

// markParked keeps inputs for /retry, under one ticket.
func markParked(tx *store.Tx, inputs []*input, ticket string) error {
	return eachRow(tx, inputs, "UPDATE inbox SET turn = ?, parked = ?, boot = '', call = NULL WHERE id = ?", ticket, store.Now())
}

func remove(tx *store.Tx, inputs []*input) error {
	return eachRow(tx, inputs, "DELETE FROM inbox WHERE id = ?")
}

// eachRow runs a statement whose last argument is an input's ID.
func eachRow(tx *store.Tx, inputs []*input, statement string, args ...any) error {
	for _, in := range inputs {
		if err := tx.Exec(statement, append(args, in.id)...); err != nil {
			return err
		}
	}
	return nil
}
