package store

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/chanfleet/chanfleet/internal/routines"
)

// syncDelay is the longest that a commit stays unsynced when nobody asks.
const syncDelay = 100 * time.Millisecond

// maxBatch bounds the writes in one commit, and so how long the first one waits.
const maxBatch = 256

var errClosed = errors.New("the store is closed")

// DB is an open store. It is safe for concurrent use. Its calls are local and
// brief, so they take no context.
//
// One goroutine owns the connection. SQLite needs a deep stack, which would
// otherwise be grown anew for every turn.
type DB struct {
	path   string
	access Access
	lastID atomic.Int64

	jobs    chan *job
	closing chan struct{}
	closed  chan struct{}
	// conn and timer belong to serve while it runs.
	conn  *Tx
	timer *time.Timer

	files    atomic.Pointer[openFiles] // nil if read-only
	incident atomic.Pointer[string]
	notify   atomic.Pointer[func(string)]

	commits   atomic.Uint64
	syncArmed atomic.Bool
	syncMu    sync.Mutex // guards the rest
	log       *os.File
	synced    uint64
	syncs     int
}

type job struct {
	apply func(*Tx) error
	write bool
	done  chan error
}

// Write runs apply in a transaction, and returns once that has committed: it
// then survives a crash, and after Sync a power cut. Concurrent writes share a
// commit, so apply runs again if a neighbour fails. It must therefore leave its
// other effects to Tx.OnCommit.
func (db *DB) Write(apply func(*Tx) error) error { return db.do(apply, true) }

// Read runs query outside any transaction.
func (db *DB) Read(query func(*Tx) error) error { return db.do(query, false) }

func (db *DB) do(apply func(*Tx) error, write bool) error {
	j := &job{apply, write, make(chan error, 1)}
	select {
	case db.jobs <- j:
		return db.explain(<-j.done)
	case <-db.closing:
		return errClosed
	}
}

func (db *DB) serve() {
	defer close(db.closed)
	for {
		select {
		case first := <-db.jobs:
			if err := db.verify(); err != nil {
				first.done <- err
			} else if batch := db.gather(first); len(batch) > 0 {
				db.commit(batch)
			}
		case <-db.closing:
			return
		}
	}
}

// gather answers the reads that are waiting, and returns the writes.
func (db *DB) gather(j *job) (batch []*job) {
	for yielded := false; ; {
		if j != nil && j.write {
			batch = append(batch, j)
		} else if j != nil {
			j.done <- j.apply(db.conn)
		}
		if len(batch) == maxBatch {
			return batch
		}
		select {
		case j = <-db.jobs:
		default:
			if yielded || len(batch) == 0 {
				return batch
			}
			// Goroutines that are ready to run get to join. With none, this costs nothing.
			j, yielded = nil, true
			runtime.Gosched()
		}
	}
}

func (db *DB) commit(batch []*job) {
	tx := db.conn
	err := tx.atomically(func() error {
		for _, w := range batch {
			if err := w.apply(tx); err != nil {
				return err
			}
		}
		return nil
	})
	effects := tx.effects
	tx.effects = nil
	if err != nil && len(batch) > 1 {
		for i := range batch {
			db.commit(batch[i : i+1])
		}
		return
	}
	if err == nil {
		db.commits.Add(1)
		db.syncSoon()
		for _, effect := range effects {
			effect()
		}
	}
	for _, w := range batch {
		w.done <- err
	}
}

// Query is Read for a function with a result.
func Query[T any](db *DB, query func(*Tx) (T, error)) (result T, err error) {
	err = db.Read(func(tx *Tx) (err error) {
		result, err = query(tx)
		return err
	})
	return result, err
}

// explain leaves the callers' own errors as they are.
func (db *DB) explain(err error) error {
	if code(err) != 0 {
		return explain(db.path, err)
	}
	return err
}

// WriteRetrying is Write for work that has been accepted and so must not fail. It tries
// again while the cause may pass, as a full disk does, until ctx is done. It tries
// once even then, and logs what it gives up on.
func (db *DB) WriteRetrying(ctx context.Context, log *slog.Logger, apply func(*Tx) error) error {
	err := Retrying(ctx, log, func() error { return db.Write(apply) })
	if err != nil && ctx.Err() == nil {
		log.Error("a write to the store failed for good", "error", err)
	}
	return err
}

// Retrying repeats work for as long as it fails on a fault of the store that may pass.
func Retrying(ctx context.Context, log *slog.Logger, work func() error) error {
	err := work()
	if !transient(err) {
		return err
	}
	log.Error("the store cannot be written; trying until it can", "error", err)
	pace := backoff.NewExponentialBackOff()
	pace.InitialInterval, pace.MaxInterval = 100*time.Millisecond, 5*time.Second
	return routines.Retry(ctx, work, transient, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(0))
}

func transient(err error) bool {
	switch code(err) {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED,
		sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PROTOCOL:
		return true
	}
	// The driver has no code for memory that it needs itself.
	return errors.Is(err, errUnavailable) || err != nil && strings.Contains(err.Error(), ": cannot allocate ")
}

// Sync returns once every earlier commit is on the disk itself. Writes go on
// meanwhile, and concurrent callers share one sync.
func (db *DB) Sync() error {
	err := db.syncLog()
	if file, log := db.inPlace(); !file || !log {
		// Any job puts the files back first, and syncs them.
		return db.Read(func(*Tx) error { return nil })
	}
	return err
}

func (db *DB) syncLog() error {
	wanted := db.commits.Load()
	db.syncMu.Lock()
	defer db.syncMu.Unlock()
	if db.synced >= wanted {
		return nil
	}
	covered := db.commits.Load()
	if err := db.log.Sync(); err != nil {
		return explain(db.path, err)
	}
	if db.syncs == 0 { // The file and its log may both be new to the folder.
		if err := syncPath(filepath.Dir(db.path)); err != nil {
			return explain(db.path, err)
		}
	}
	db.synced = covered
	db.syncs++
	return nil
}

func (db *DB) syncSoon() {
	if db.syncArmed.Swap(true) {
		return
	}
	db.timer = time.AfterFunc(syncDelay, func() {
		db.syncArmed.Store(false)
		_ = db.Sync() // The next caller that depends on it tries again, and gets the error.
	})
}

// NextID returns an ID above all earlier ones. It follows the clock, so that a
// deleted row's ID is not given out again after a restart.
func (db *DB) NextID() int64 {
	for {
		last := db.lastID.Load()
		if next := max(last+1, time.Now().UnixMicro()); db.lastID.CompareAndSwap(last, next) {
			return next
		}
	}
}

// Close syncs and closes the store. Call it once.
func (db *DB) Close() error {
	close(db.closing)
	<-db.closed
	if db.timer != nil {
		db.timer.Stop()
	}
	err := db.verify()
	if db.conn != nil {
		err = errors.Join(err, db.syncLog(), db.conn.close())
	}
	if db.log != nil {
		err = errors.Join(err, db.log.Close())
	}
	return err
}
