// Package forge is the polling base of the GitHub and GitLab adapters. It turns
// mentions into envelopes, each once, and posts each part of an answer once.
//
// A chat is a repository, such as "acme/app", and a thread is one of its issues or
// pull or merge requests, such as "issue:12".
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Site is what differs between forges.
type Site interface {
	// Notices lists what has asked for the bot's attention since the window's
	// floor, read or not, oldest first.
	Notices(ctx context.Context, window Window) ([]Notice, error)
	// Comments lists a thread's comments since that time, and maybe earlier ones.
	Comments(ctx context.Context, to Address, since time.Time) ([]Comment, error)
	// Post adds a comment and returns its ID.
	Post(ctx context.Context, to Address, body string) (int64, error)
}

// Notice is an entry in the bot's own list: a notification or a to-do item.
type Notice struct {
	// Key changes whenever there may be more to read.
	Key string
	At  time.Time
	// Unsettled means that there may yet be more under the same Key.
	Unsettled bool
	// Read fetches the mentions that the window wants, oldest first.
	Read func(context.Context) ([]Mention, error)
	// Dismiss marks the notice as read. It only tidies the account's list.
	Dismiss func(context.Context) error
}

// Mention is a request to the bot.
type Mention struct {
	// ID is the same after an edit, and differs from every Notice.Key.
	ID      string
	Created time.Time
	Author  User
	At      Address
	// Text has the bot's name removed.
	Text string
	// Doubtful means that the text may be someone else's edit. It does not run, and its author is told.
	Doubtful bool
	// Confidential means that only some in the repository may read the whole thread.
	Confidential bool
	// About tells the agent where it was asked.
	About chat.Quote
}

// Comment is what is needed of one to recognise an answer.
type Comment struct {
	ID     int64
	Author int64
	Body   string
}

// User is an account. Its ID is for good; its Login can pass to someone else.
type User struct {
	ID    int64
	Login string
	Bot   bool
}

// Adapter is the chat.Adapter of a Site.
type Adapter struct {
	site     Site
	api      *API
	format   chat.Format
	pause    func() time.Duration
	state    chat.State
	log      *slog.Logger
	language lang.Language

	// Connect writes these, and the rest only reads them.
	self      User
	connected time.Time
}

// Options are the settings keys that all forges have.
type Options struct {
	Token   string `json:"token"`
	BaseURL string `json:"baseUrl"`
	// PollInterval is in milliseconds.
	PollInterval int64 `json:"pollInterval"`
}

// New returns an adapter whose format is that of a whole comment. A set
// timing.Poll overrides both the options and the forge's own wish.
func New(config chat.Config, options Options, timing wire.Timing, api *API, site Site, format chat.Format) *Adapter {
	format.Limit -= footerRoom
	interval := cmp.Or(time.Duration(options.PollInterval)*time.Millisecond, time.Minute)
	return &Adapter{
		site: site, api: api, format: format, state: config.State, log: config.Log, language: lang.Language(config.Language),
		pause: func() time.Duration { return cmp.Or(timing.Poll, max(interval, api.leastPause())) },
	}
}

// Capabilities implements chat.Adapter. There are no previews: every comment is
// mailed to the thread's subscribers.
func (a *Adapter) Capabilities() chat.Capabilities {
	return chat.Capabilities{
		Format: a.format, Idempotent: true,
		Proactive: true, ProactiveGroups: true, ProactiveThreads: true,
	}
}

// Connect implements chat.Adapter.
func (a *Adapter) Connect(ctx context.Context) (chat.Account, error) {
	var me struct {
		ID       int64  `json:"id"`
		Login    string `json:"login"`    // GitHub
		Username string `json:"username"` // GitLab
	}
	if _, err := a.api.Do(ctx, wire.Request{URL: "/user"}, &me); err != nil {
		return chat.Account{}, fmt.Errorf(`ask who the bot is (check "token" and "baseUrl"): %w`, err)
	}
	a.self, a.connected = User{ID: me.ID, Login: cmp.Or(me.Login, me.Username)}, a.api.Now()
	if a.self.ID == 0 || a.self.Login == "" {
		return chat.Account{}, errors.New(`the answer names no account: check "baseUrl"`)
	}
	return chat.Account{ID: strconv.FormatInt(me.ID, 10) + "@" + a.api.Base, Name: "@" + a.self.Login}, nil
}

// About describes a thread for Mention.About. What may be cut off comes last.
func About(author, place, title, description string) chat.Quote {
	const most = 500
	text := fmt.Sprintf("%s | %s | %.*s", place, title, most, description)
	return chat.Quote{Author: author, Text: strings.TrimSuffix(text, " | ")}
}
