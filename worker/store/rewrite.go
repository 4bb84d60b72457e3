package store

import (
	"errors"
	"fmt"
)

// Rewrite passes every text of every table through change, whichever feature owns it.
// It is for a store that no worker has open.
func (tx *Tx) Rewrite(change func(column, text string) string) error {
	type column struct{ table, name string }
	columns, err := All(tx, func(c *column) []any { return []any{&c.table, &c.name} },
		"SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'")
	if err != nil {
		return err
	}
	if err := tx.script("CREATE TEMP TABLE IF NOT EXISTS rewritten_texts (was TEXT PRIMARY KEY, now TEXT)"); err != nil {
		return err
	}
	for _, c := range columns {
		texts, err := All(tx, Column[string], fmt.Sprintf("SELECT DISTINCT %q FROM %q WHERE typeof(%[1]q) = 'text'", c.name, c.table))
		for _, was := range texts {
			if now := change(c.name, was); now != was && err == nil {
				err = tx.Exec("INSERT INTO rewritten_texts VALUES (?, ?)", was, now)
			}
		}
		err = errors.Join(err, tx.script(fmt.Sprintf(
			"UPDATE OR REPLACE %[2]q SET %[1]q = (SELECT now FROM rewritten_texts WHERE was = %[2]q.%[1]q) WHERE %[1]q IN (SELECT was FROM rewritten_texts); DELETE FROM rewritten_texts",
			c.name, c.table)))
		if err != nil {
			return fmt.Errorf("rewrite %s.%s: %w", c.table, c.name, err)
		}
	}
	return nil
}
