package store

import (
	"embed"
	"fmt"
	"io/fs"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations lists the step to each format. A released step is never edited.
func migrations() (steps []string) {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // Embedded files can always be read.
	for _, name := range names {
		step, _ := migrationFiles.ReadFile(name)
		steps = append(steps, string(step))
	}
	return steps
}

func (tx *Tx) format() (format int, err error) {
	err = tx.Row("PRAGMA user_version").Scan(&format)
	return format, err
}

// migrate applies each missing step in a transaction of its own.
func (tx *Tx) migrate(format int, steps []string) error {
	if format > len(steps) {
		return fmt.Errorf("the store has format %d, and this Chanfleet knows only up to %d; upgrade Chanfleet", format, len(steps))
	}
	for ; format < len(steps); format++ {
		err := tx.atomically(func() error {
			return tx.script(fmt.Sprintf("%s; PRAGMA user_version = %d", steps[format], format+1))
		})
		if err != nil {
			return fmt.Errorf("migrate to format %d: %w", format+1, err)
		}
	}
	return nil
}
