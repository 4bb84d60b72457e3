package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
)

// Tx is the store's connection while a Write or Read holds it. Queries must be
// constants: each is prepared once and kept.
type Tx struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	effects    []func()
}

// OnCommit runs effect if the transaction commits. Effects run in commit order
// while the store is held, so they must be brief and must not use the store.
func (tx *Tx) OnCommit(effect func()) { tx.effects = append(tx.effects, effect) }

func (tx *Tx) statement(query string) (*sql.Stmt, error) {
	if known, ok := tx.statements[query]; ok {
		return known, nil
	}
	prepared, err := tx.conn.PrepareContext(context.Background(), query)
	if err == nil {
		tx.statements[query] = prepared
	}
	return prepared, err
}

// Exec runs a statement.
func (tx *Tx) Exec(query string, args ...any) error {
	_, err := tx.Changed(query, args...)
	return err
}

// Changed runs a statement, and reports whether it changed any row.
func (tx *Tx) Changed(query string, args ...any) (bool, error) {
	statement, err := tx.statement(query)
	if err != nil {
		return false, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// Scanner reads the columns of one row.
type Scanner interface {
	Scan(columns ...any) error
}

// Row runs a query for one row. If there is none, Scan leaves its arguments as
// they are.
func (tx *Tx) Row(query string, args ...any) Scanner {
	statement, err := tx.statement(query)
	if err != nil {
		return optionalRow{err: err}
	}
	return optionalRow{row: statement.QueryRow(args...)}
}

type optionalRow struct {
	row *sql.Row
	err error
}

func (r optionalRow) Scan(columns ...any) error {
	if r.err != nil {
		return r.err
	}
	if err := r.row.Scan(columns...); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return nil
}

// All runs a query, and reads each row into the columns that fields points out.
func All[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	statement, err := tx.statement(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// Pointers is All for a type that must not be copied.
func Pointers[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]*T, error) {
	return All(tx, func(row **T) []any {
		*row = new(T)
		return fields(*row)
	}, query, args...)
}

// Column is the fields argument of All for a query of one column.
func Column[T any](value *T) []any { return []any{value} }

// JSON makes *Of an argument or a column that is stored as JSON.
type JSON[T any] struct{ Of *T }

// AsJSON wraps value.
func AsJSON[T any](value *T) JSON[T] { return JSON[T]{value} }

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j JSON[T]) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("%w: a %T where JSON belongs", ErrDamaged, column)
	}
	return json.Unmarshal([]byte(text), j.Of)
}

// atomically takes the write lock at once: a deferred transaction that reads
// first fails without waiting if another process writes in between.
func (tx *Tx) atomically(apply func() error) error {
	if err := tx.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := apply()
	if err == nil {
		err = tx.Exec("COMMIT")
	}
	if err != nil {
		_ = tx.Exec("ROLLBACK") // After some failures SQLite has rolled back already.
	}
	return err
}

// script runs statements that are not worth keeping.
func (tx *Tx) script(statements string) error {
	_, err := tx.conn.ExecContext(context.Background(), statements)
	return err
}

func (tx *Tx) close() error {
	var errs []error
	for _, statement := range tx.statements {
		errs = append(errs, statement.Close())
	}
	return errors.Join(append(errs, tx.conn.Close(), tx.pool.Close())...)
}
