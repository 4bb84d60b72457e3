package supervisor

import (
	"io"

	"github.com/chanfleet/chanfleet/internal/pluginhost"
)

// output passes a worker's log on, redacted.
func (c *Config) output() *pluginhost.Lines {
	return &pluginhost.Lines{Show: func(raw string) string {
		line := c.Secrets.Bounded(raw, pluginhost.MaxLine)
		if c.LogFormat == LogJSON && (len(raw) > pluginhost.MaxLine || line[0] != '{') {
			c.Log.Error("worker output", "line", line)
		} else {
			_, _ = io.WriteString(c.Stderr, line+"\n") // A broken log must not stall the worker.
		}
		return line
	}}
}
