// Package pairing lets strangers and new groups ask for access with a code, which
// an operator approves or denies. Every check reads the store, so a decision or a
// revocation by any process takes effect at once.
package pairing

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/audit"
	"github.com/chanfleet/chanfleet/worker/store"
)

// lifetime is how long a code lasts, and a denial.
const lifetime = time.Hour

// The package's tables.
var (
	RequestsTable  = store.Table{Name: "pairing_requests", Keep: store.Day, PerBot: true}
	ApprovalsTable = store.Table{Name: "pairing_approvals", PerBot: true}
)

// What Decide and Revoke may not find.
var (
	ErrNoRequest  = errors.New("no pending request has that code; codes last an hour, and `channel pairing list` shows them")
	ErrNoApproval = errors.New("that sender or group is not paired; `channel pairing list` shows those that are")
)

// Decision is an operator's answer to a request.
type Decision string

// The decisions.
const (
	undecided Decision = ""
	Allow     Decision = "allow"
	Deny      Decision = "deny"
)

// Store is the pairing state of the channel with this name.
type Store string

// Request asks for access.
type Request struct {
	Code string
	// Subject is the sender or, if Group, the chat.
	Subject, SubjectName string
	Group                bool
	Sender, SenderName   string
	Created              int64 // Unix milliseconds

	from     chat.Target
	decision Decision
	told     bool
}

// Approval is a sender or a group that was let in.
type Approval struct {
	Subject, Name string
	Group         bool
}

// Paired reports whether a sender or a group is approved.
func (s Store) Paired(tx *store.Tx, subject string, group bool) (paired bool, err error) {
	err = tx.Row("SELECT true FROM pairing_approvals WHERE channel = ? AND is_group = ? AND subject = ?", string(s), group, subject).Scan(&paired)
	return paired, err
}

// Approved lists the approved senders and groups.
func (s Store) Approved(tx *store.Tx) ([]Approval, error) {
	return store.All(tx, func(a *Approval) []any { return []any{&a.Subject, &a.Name, &a.Group} },
		"SELECT subject, name, is_group FROM pairing_approvals WHERE channel = ?", string(s))
}

// requests lists those that have not expired, decided or not, oldest first.
func (s Store) requests(tx *store.Tx) ([]Request, error) {
	return store.All(tx, func(r *Request) []any {
		return []any{&r.Code, &r.Group, &r.Subject, &r.SubjectName, &r.Sender, &r.SenderName, &r.Created, store.AsJSON(&r.from), &r.decision, &r.told}
	}, `SELECT code, is_group, subject, subject_name, sender, sender_name, at, target, decision, told FROM pairing_requests
		WHERE channel = ? AND at > ? ORDER BY at`, string(s), time.Now().Add(-lifetime).UnixMilli())
}

// Pending lists the requests that wait for a decision, oldest first.
func (s Store) Pending(tx *store.Tx) ([]Request, error) {
	all, err := s.requests(tx)
	return slices.DeleteFunc(all, func(r Request) bool { return r.decision != undecided }), err
}

func (s Store) add(tx *store.Tx, r Request) error {
	return tx.Exec("INSERT INTO pairing_requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '', false)",
		string(s), r.Code, r.Group, r.Subject, r.SubjectName, r.Sender, r.SenderName, r.Created, store.AsJSON(&r.from))
}

func (s Store) remove(tx *store.Tx, r Request) error {
	return tx.Exec("DELETE FROM pairing_requests WHERE channel = ? AND code = ?", string(s), r.Code)
}

// Decide settles the request with that code. The channel's Service tells its sender.
// The decider is zero for the command line and the API.
func (s Store) Decide(tx *store.Tx, code string, decision Decision, decider audit.Person) (Request, error) {
	pending, err := s.Pending(tx)
	if err != nil {
		return Request{}, err
	}
	i := slices.IndexFunc(pending, func(r Request) bool { return strings.EqualFold(r.Code, strings.TrimSpace(code)) })
	if i < 0 {
		return Request{}, ErrNoRequest
	}
	r := pending[i]
	if decision == Allow {
		err = tx.Exec("INSERT OR REPLACE INTO pairing_approvals VALUES (?, ?, ?, ?)", string(s), r.Group, r.Subject, r.SubjectName)
	}
	return r, errors.Join(err,
		tx.Exec("UPDATE pairing_requests SET decision = ?, at = ? WHERE channel = ? AND code = ?", decision, store.Now(), string(s), r.Code),
		audit.Add(tx, audit.Entry{
			Channel: string(s), Chat: string(r.from.Chat), Sender: audit.Person{ID: r.Sender, Name: r.SenderName}, Kind: audit.Pairing,
			What: describe(r.Subject, r.Group), Decision: string(decision), By: "answer", Decider: decider,
		}))
}

// Revoke takes an approval back.
func (s Store) Revoke(tx *store.Tx, subject string, group bool) error {
	found, err := tx.Changed("DELETE FROM pairing_approvals WHERE channel = ? AND is_group = ? AND subject = ?", string(s), group, subject)
	if err == nil && !found {
		return ErrNoApproval
	}
	entry := audit.Entry{Channel: string(s), Kind: audit.Pairing, What: describe(subject, group), Decision: "revoke", By: "answer"}
	if !group {
		entry.Sender.ID = subject
	}
	return errors.Join(err, audit.Add(tx, entry),
		tx.Exec("DELETE FROM pairing_requests WHERE channel = ? AND is_group = ? AND subject = ?", string(s), group, subject))
}

func describe(subject string, group bool) string {
	if group {
		return "access for the group " + subject
	}
	return "access for the user " + subject
}
