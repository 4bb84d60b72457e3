package acp

import (
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
)

// maxListPages bounds a listing. Agents put their latest sessions first.
const maxListPages = 5

// SessionInfo describes a session that the agent has stored.
type SessionInfo struct {
	ID, Title string
	// Updated is zero if the agent does not say.
	Updated time.Time
}

// List returns the stored sessions that work in dir, or none if the agent cannot list them.
func (a *Agent) List(ctx context.Context, dir string) ([]SessionInfo, error) {
	if a.Capabilities.Session.List == nil {
		return nil, nil
	}
	var sessions []SessionInfo
	params := SessionParams{Cwd: dir}
	for range maxListPages {
		var answer json.RawMessage
		if err := a.conn.Call(ctx, MethodList, params, &answer); err != nil {
			return nil, a.explain(err)
		}
		page := gjson.ParseBytes(answer)
		for _, entry := range page.Get("sessions").Array() {
			// Not every agent applies the filter.
			if id := own(entry.Get("sessionId")); id != "" && filepath.Clean(entry.Get("cwd").Str) == filepath.Clean(dir) {
				sessions = append(sessions, SessionInfo{ID: id, Title: own(entry.Get("title")), Updated: entry.Get("updatedAt").Time()})
			}
		}
		if params.Cursor = page.Get("nextCursor").Str; params.Cursor == "" {
			break
		}
	}
	return sessions, nil
}
