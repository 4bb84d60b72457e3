package preset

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
