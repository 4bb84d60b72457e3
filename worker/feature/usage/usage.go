// Package usage totals turns, tokens and reported cost by person, channel and day,
// and caps a person's tokens for a day.
package usage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// MaxDays is how far back the totals go.
	MaxDays = 400
	maxRows = 50_000
	// The largest figures that are believed of one turn, so that no sum can overflow.
	maxTokens = 1 << 40
	maxCost   = 1e12
)

// The package's tables.
var (
	Table      = store.Table{Name: "usage", Keep: MaxDays * store.Day}
	CostsTable = store.Table{Name: "session_costs", Keep: MaxDays * store.Day}
)

// ErrTooMany is List's refusal.
var ErrTooMany = fmt.Errorf("that is more than %d rows; ask for fewer days, or for one channel or person", maxRows)

// Filter picks rows. An empty Channel or Sender picks all.
type Filter struct {
	Channel, Sender string
	// From is the first day.
	From string
}

// FirstDay is the first of so many days that end with that of now.
func FirstDay(now time.Time, days int) string { return now.AddDate(0, 0, 1-days).Format(time.DateOnly) }

// List returns the rows, newest day first.
func List(tx *store.Tx, f Filter) ([]*workerpb.UsageRow, error) {
	rows, err := store.Pointers(tx, func(r *workerpb.UsageRow) []any {
		return []any{&r.Day, &r.Channel, &r.Sender, &r.SenderName, &r.Turns, &r.InputTokens, &r.OutputTokens, &r.Cost, &r.Currency}
	}, `SELECT day, channel, sender, sender_name, turns, input, output, cost, currency FROM usage
		WHERE day >= ?1 AND (?2 = '' OR channel = ?2) AND (?3 = '' OR sender = ?3) ORDER BY day DESC LIMIT ?4`,
		f.From, f.Channel, f.Sender, maxRows+1)
	if len(rows) > maxRows {
		return nil, ErrTooMany
	}
	return rows, err
}

// Meter counts one channel's use.
type Meter struct {
	env  env.Env
	zone *time.Location
	// limit is a person's tokens for a day, or zero.
	limit int64
}

// New returns a meter whose days are those of an IANA zone, or else the machine's.
func New(s env.Env, zone string, tokensPerDay int) *Meter {
	m := &Meter{env: s, zone: time.Local, limit: int64(tokensPerDay)}
	if location, err := time.LoadLocation(zone); err == nil && zone != "" {
		m.zone = location
	}
	return m
}

func (m *Meter) now() time.Time { return time.Now().In(m.zone) }

// EndTurn counts a turn that reached the agent.
func (m *Meter) EndTurn(tx *store.Tx, t *turn.Turn) error {
	if !t.Result.GetPrompted() {
		return nil
	}
	used, sender := t.Result.GetUsage(), t.Message.Sender
	cost, err := m.cost(tx, t.SessionID(), used)
	return errors.Join(err, tx.Exec(`INSERT INTO usage VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
		sender_name = excluded.sender_name, turns = turns + 1, input = input + excluded.input, output = output + excluded.output,
		cost = cost + excluded.cost`,
		FirstDay(m.now(), 1), m.env.Channel, sender.ID, prompttext.Line(used.GetCurrency(), 8), prompttext.Name(sender),
		believed(used.GetInputTokens()), believed(used.GetOutputTokens()), cost, store.Now()))
}

func believed(tokens int64) int64 { return min(max(tokens, 0), maxTokens) }

// cost is how much a session's total has grown. A total that has shrunk began again
// from zero, as it does in a new process of some agents.
func (m *Meter) cost(tx *store.Tx, session string, used *agentpb.Usage) (float64, error) {
	total := used.GetSessionCost()
	if plausible := total > 0 && total < maxCost; !plausible {
		return 0, nil
	}
	var before float64
	err := tx.Row("SELECT cost FROM session_costs WHERE channel = ? AND session = ? AND cost <= ?", m.env.Channel, session, total).Scan(&before)
	return total - before, errors.Join(err, tx.Exec("INSERT OR REPLACE INTO session_costs VALUES (?, ?, ?, ?)", m.env.Channel, session, total, store.Now()))
}

// Prepare is Check for a new turn.
func (m *Meter) Prepare(_ context.Context, t *turn.Turn, _ *turn.Draft) error { return m.Check(t) }

// Check refuses a turn whose sender has used the day's tokens.
func (m *Meter) Check(t *turn.Turn) error {
	if m.limit == 0 {
		return nil
	}
	var spent int64
	err := m.env.DB.Read(func(tx *store.Tx) error {
		return tx.Row("SELECT coalesce(sum(input + output), 0) FROM usage WHERE day = ? AND channel = ? AND sender = ?",
			FirstDay(m.now(), 1), m.env.Channel, t.Message.Sender.ID).Scan(&spent)
	})
	if err != nil || spent < m.limit {
		return err
	}
	return turn.Refusal(m.env.T("You have used %s tokens today, and a day allows %s. The count starts again at midnight (%s).",
		number(spent), number(m.limit), m.now().Format("MST")))
}
