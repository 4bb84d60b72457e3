package flow

import (
	"github.com/chanfleet/chanfleet/worker/feature/budget"
	"github.com/chanfleet/chanfleet/worker/feature/changes"
	"github.com/chanfleet/chanfleet/worker/feature/contacts"
	"github.com/chanfleet/chanfleet/worker/feature/groupcontext"
	"github.com/chanfleet/chanfleet/worker/feature/notes"
	"github.com/chanfleet/chanfleet/worker/feature/pairing"
	"github.com/chanfleet/chanfleet/worker/feature/permission"
	"github.com/chanfleet/chanfleet/worker/feature/progress"
	"github.com/chanfleet/chanfleet/worker/feature/schedule"
	"github.com/chanfleet/chanfleet/worker/feature/task"
	"github.com/chanfleet/chanfleet/worker/feature/usage"
	"github.com/chanfleet/chanfleet/worker/feature/workspaces"
	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/flow/chatalias"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Tables lists every table of the store, as its owner declares it.
func Tables() []store.Table {
	return append(store.Tables(),
		commandsTable, turn.Table, outbox.Table, conversation.Table, conversation.EarlierTable, conversation.SourcesTable, chatalias.Table,
		budget.Table, changes.Table, contacts.Table, groupcontext.Table, notes.Table, pairing.ApprovalsTable, pairing.RequestsTable,
		audit.Table, usage.Table, usage.CostsTable,
		permission.Table, permission.GrantsTable, progress.Table, schedule.Table, task.Table, workspaces.Table,
	)
}
