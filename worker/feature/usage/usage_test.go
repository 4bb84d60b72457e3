package usage

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/test/flowtest"
	"github.com/chanfleet/chanfleet/worker/store"
)

func TestATurnsCostIsTheGrowthOfItsSessions(t *testing.T) {
	m := New(flowtest.Env(t), "", 0)
	for _, step := range []struct {
		session     string
		total, want float64
	}{
		{"a", 1, 1}, {"a", 1.5, 0.5}, {"b", 2, 2}, {"a", 1.5, 0},
		{"a", 0, 0}, {"a", math.NaN(), 0}, {"a", math.Inf(1), 0}, {"a", -1, 0}, {"a", 2, 0.5}, // Nonsense leaves the total alone.
		{"a", 0.25, 0.25}, {"a", 1, 0.75}, // A new process began again.
	} {
		var got float64
		err := m.env.DB.Write(func(tx *store.Tx) (err error) {
			got, err = m.cost(tx, step.session, &agentpb.Usage{SessionCost: step.total})
			return err
		})
		if got != step.want || err != nil {
			t.Errorf("%+v: got %v, %v", step, got, err)
		}
	}
}

func TestADayIsTheChannels(t *testing.T) {
	s := flowtest.Env(t)
	if east, west := New(s, "Pacific/Kiritimati", 0), New(s, "Pacific/Pago_Pago", 0); FirstDay(east.now(), 1) <= FirstDay(west.now(), 1) {
		t.Error("zones that are 25 hours apart have the same day")
	}
}

// filled has a row for each of so many people on each of MaxDays days.
func filled(tb testing.TB, people int) *store.DB {
	tb.Helper()
	db, err := store.Open(tb.TempDir(), store.Owner)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	err = db.Write(func(tx *store.Tx) error {
		return tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1 * ?2)
			INSERT INTO usage SELECT date(?3, '+' || (i / ?1) || ' days'), 'bot', 'p' || (i % ?1), 'USD', 'Name', 1, 10, 20, 0.5, ?4 FROM n`,
			people, MaxDays, FirstDay(time.Now(), MaxDays), store.Now())
	})
	if err != nil {
		tb.Fatal(err)
	}
	return db
}

func list(db *store.DB, f Filter) ([]*workerpb.UsageRow, error) {
	return store.Query(db, func(tx *store.Tx) ([]*workerpb.UsageRow, error) { return List(tx, f) })
}

func TestAListIsWholeOrRefused(t *testing.T) {
	db := filled(t, maxRows/MaxDays+1)
	if rows, err := list(db, Filter{Sender: "p7", From: FirstDay(time.Now(), 7)}); len(rows) != 7 || rows[0].GetDay() <= rows[6].GetDay() || err != nil {
		t.Errorf("got %v, %v", rows, err)
	}
	if _, err := list(db, Filter{}); !errors.Is(err, ErrTooMany) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkList(b *testing.B) {
	for _, people := range []int{5, 2500} {
		db := filled(b, people)
		for name, f := range map[string]Filter{
			"today": {From: FirstDay(time.Now(), 1)}, "person-month": {Channel: "bot", Sender: "p1", From: FirstDay(time.Now(), 30)},
		} {
			b.Run(fmt.Sprintf("%d/%s", people*MaxDays, name), func(b *testing.B) {
				for b.Loop() {
					if rows, err := list(db, f); len(rows) == 0 || err != nil {
						b.Fatal(len(rows), err)
					}
				}
			})
		}
	}
}
