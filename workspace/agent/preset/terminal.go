package preset

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TerminalArgs returns the arguments on which the command's program opens a session
// in its own terminal interface. It reports false for an agent that is not known.
func (c Command) TerminalArgs(session string) (args []string, known bool) {
	switch c.Name {
	case "qwen", "gemini":
		return []string{"--resume", session}, true
	case "copilot":
		return []string{"--resume=" + session}, true
	case "claude":
		return []string{"--cli", "--resume", session}, true
	case "codex":
		// Its background server would keep the session locked after the terminal has closed.
		return []string{"cli", "resume", "--no-daemon", session}, true
	case "opencode", "kimi":
		return []string{"--session", session}, true
	case "goose":
		return []string{"session", "--resume", "--session-id", session}, true
	}
	return nil, false
}

// LocksSessions reports whether the agent keeps other programs out of a session even after it has closed that.
func (c Command) LocksSessions() bool { return c.Name == "codex" }

// Reopened cleans up after the agent has opened an existing session.
//
// Gemini CLI then leaves a second, empty file with the session's ID. Its next start takes that
// for damaged, and deletes every file with the ID, the conversation among them.
func (c Command) Reopened(session string) {
	const shortID, maxEmpty = 8, 1 << 20
	if c.Name != "gemini" || len(session) < shortID || strings.Trim(session, "0123456789abcdef-") != "" {
		return
	}
	home := cmp.Or(lookup(c.Env, "GEMINI_CLI_HOME"), lookup(c.Env, "HOME"))
	names, _ := fs.Glob(os.DirFS(home), ".gemini/tmp/*/chats/session-*-"+session[:shortID]+".jsonl") // The pattern is valid.
	for i, name := range names {
		// The names begin with the time, so a folder's first is the conversation.
		if i == 0 || filepath.Dir(name) != filepath.Dir(names[i-1]) {
			continue
		}
		path := filepath.Join(home, name)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxEmpty {
			continue
		}
		// It has a header and the briefing on the folder, which counts as the user's.
		content, err := os.ReadFile(path)
		if err == nil && !bytes.Contains(content, []byte(`"type":"gemini"`)) && bytes.Count(content, []byte(`"type":"user"`)) <= 1 {
			_ = os.Remove(path) // The session is open either way.
		}
	}
}
