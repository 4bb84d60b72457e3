package turn

import "github.com/chanfleet/chanfleet/worker/store"

// MarkRestored is for a store that comes from a backup. Its unanswered messages may
// have run since, so each then counts as interrupted, and waits for /retry.
func MarkRestored(tx *store.Tx) error {
	return tx.Exec("UPDATE inbox SET boot = 'restored', turn = iif(turn = '', 'restored' || id, turn) WHERE parked IS NULL")
}
