package forge

import (
	"maps"
	"slices"
	"time"
)

const (
	// horizon is how late a forge may tell of a comment. An older one is never
	// taken, so editing it runs nothing.
	horizon = 24 * time.Hour
	maxSeen = 4096
)

// cursor says what has been dealt with. Times are the forge's, in Unix seconds.
type cursor struct {
	// Floor begins at the first start. Everything before it is over.
	Floor int64 `json:"floor"`
	// Seen dates the notices and mentions since Floor that need nothing more.
	Seen map[string]int64 `json:"seen"`
}

// advance follows a complete poll, and reports whether that changed anything. It
// does every hour, which keeps the cursor of a quiet channel from expiring.
func (c *cursor) advance(now time.Time) bool {
	floor := now.Add(-horizon).Truncate(time.Hour).Unix()
	if excess := len(c.Seen) - maxSeen; excess > 0 {
		floor = max(floor, slices.Sorted(maps.Values(c.Seen))[excess])
	}
	if floor <= c.Floor {
		return false
	}
	c.Floor = floor
	maps.DeleteFunc(c.Seen, func(_ string, at int64) bool { return at < floor })
	return true
}

// Window tells a Site what is new. It is valid during one poll.
type Window struct {
	self   User
	cursor *cursor
}

// Floor is the time before which nothing is wanted.
func (w Window) Floor() time.Time { return time.Unix(w.cursor.Floor, 0).UTC() }

// Wants reports whether a notice or a mention is still to be dealt with.
func (w Window) Wants(key string, at time.Time) bool {
	_, seen := w.cursor.Seen[key]
	return !seen && at.Unix() >= w.cursor.Floor
}

// Addressed reports whether Markdown mentions the bot, and returns it without that.
func (w Window) Addressed(markdown string) (string, bool) {
	return cutMentions(markdown, w.self.Login)
}
