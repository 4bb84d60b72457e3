// Package pairing lets strangers and new groups ask for access with a code, which
// an operator approves. Every check reads the store, so an approval or a
// revocation by any process takes effect at once.
package pairing

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	codeLength = 8
	lifetime   = time.Hour
	maxPending = 3
)

// The package's tables.
var (
	RequestsTable  = store.Table{Name: "pairing_requests", Keep: store.Day, PerBot: true}
	ApprovalsTable = store.Table{Name: "pairing_approvals", PerBot: true}
)

// What Approve and Revoke may not find.
var (
	ErrNoRequest  = errors.New("no pending request has that code; codes last an hour, and `channel pairing list` shows them")
	ErrNoApproval = errors.New("that sender or group is not paired; `channel pairing list` shows those that are")
)

// Store is the pairing state of the channel with this name.
type Store string

// Request is a plea for access.
type Request struct {
	Code string
	// Subject is the sender or, if Group, the chat.
	Subject, SubjectName string
	Group                bool
	Sender, SenderName   string
	Created              int64 // Unix milliseconds
}

// Paired reports whether a sender or a group is approved.
func (s Store) Paired(tx *store.Tx, subject string, group bool) (paired bool, err error) {
	err = tx.Row("SELECT true FROM pairing_approvals WHERE channel = ? AND is_group = ? AND subject = ?", string(s), group, subject).Scan(&paired)
	return paired, err
}

// Approved lists the approved senders, or groups.
func (s Store) Approved(tx *store.Tx, group bool) ([]string, error) {
	return store.All(tx, store.Column[string], "SELECT subject FROM pairing_approvals WHERE channel = ? AND is_group = ?", string(s), group)
}

// Pending lists the requests that have not expired, oldest first.
func (s Store) Pending(tx *store.Tx) ([]Request, error) {
	return store.All(tx, func(r *Request) []any {
		return []any{&r.Code, &r.Group, &r.Subject, &r.SubjectName, &r.Sender, &r.SenderName, &r.Created}
	}, `SELECT code, is_group, subject, subject_name, sender, sender_name, at FROM pairing_requests
		WHERE channel = ? AND at > ? ORDER BY at`, string(s), time.Now().Add(-lifetime).UnixMilli())
}

// Ask files a request for a message's sender, or its group, and returns what to
// tell them. It returns "" if they were told a moment ago, so that strangers
// cannot make the bot talk without end.
func (s Store) Ask(tx *store.Tx, message *chat.Envelope, group bool) (string, error) {
	pending, err := s.Pending(tx)
	if err != nil {
		return "", err
	}
	r := newRequest(message, group)
	if i := slices.IndexFunc(pending, func(p Request) bool { return p.Subject == r.Subject && p.Group == group }); i >= 0 {
		r = pending[i]
	} else if len(pending) >= maxPending {
		return s.oncePerMinute(tx, "full", "Too many requests for access are waiting. Try again later.")
	} else if err := tx.Exec("INSERT INTO pairing_requests VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		string(s), r.Code, r.Group, r.Subject, r.SubjectName, r.Sender, r.SenderName, r.Created); err != nil {
		return "", err
	}
	who := "You need"
	if group {
		who = "This group needs"
	}
	return s.oncePerMinute(tx, r.Code, fmt.Sprintf("%s to be let in first. Ask my operator to run this within the hour:\n\n%s",
		who, render.Code("channel pairing approve "+string(s)+" "+r.Code)))
}

func newRequest(message *chat.Envelope, group bool) Request {
	r := Request{Code: rand.Text()[:codeLength], Group: group, Created: store.Now()}
	r.Sender, r.SenderName = string(message.Sender.ID), prompttext.Name(message.Sender)
	r.Subject, r.SubjectName = r.Sender, r.SenderName
	if group {
		r.Subject, r.SubjectName = string(message.Reply.Chat), prompttext.Line(message.ChatName, 64)
	}
	return r
}

func (s Store) oncePerMinute(tx *store.Tx, key, text string) (string, error) {
	first, err := tx.FirstSight(string(s), store.Key("pairing", key, strconv.FormatInt(time.Now().Unix()/60, 10)))
	if !first {
		return "", err
	}
	return text, nil
}

// Approve admits the subject of the request with that code.
func (s Store) Approve(tx *store.Tx, code string) (Request, error) {
	pending, err := s.Pending(tx)
	if err != nil {
		return Request{}, err
	}
	i := slices.IndexFunc(pending, func(r Request) bool { return strings.EqualFold(r.Code, strings.TrimSpace(code)) })
	if i < 0 {
		return Request{}, ErrNoRequest
	}
	r := pending[i]
	return r, errors.Join(
		tx.Exec("DELETE FROM pairing_requests WHERE channel = ? AND code = ?", string(s), r.Code),
		tx.Exec("INSERT OR IGNORE INTO pairing_approvals VALUES (?, ?, ?)", string(s), r.Group, r.Subject),
	)
}

// Revoke takes an approval back.
func (s Store) Revoke(tx *store.Tx, subject string, group bool) error {
	found, err := tx.Changed("DELETE FROM pairing_approvals WHERE channel = ? AND is_group = ? AND subject = ?", string(s), group, subject)
	if err == nil && !found {
		return ErrNoApproval
	}
	return err
}
