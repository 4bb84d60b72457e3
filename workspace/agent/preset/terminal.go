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
		return []string{"cli", "resume", session}, true
	case "opencode", "kimi":
		return []string{"--session", session}, true
	case "goose":
		return []string{"session", "--resume", "--session-id", session}, true
	}
	return nil, false
}
