package settings

import (
	"cmp"
	"path/filepath"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/config"
)

// sandbox converts the sandbox keys of a checked entry.
func (c *checker) sandbox(n *node, key string) config.Sandbox {
	sandbox := config.Sandbox{
		Level:    config.SandboxLevel(n.get("sandbox").string()),
		ReadOnly: n.get("approvalMode").string() == string(config.ApprovalPlan),
	}
	for _, item := range n.get("sandboxPaths").items() {
		path := ExpandHome(item.string())
		if !filepath.IsAbs(path) {
			c.fail(item, key+".sandboxPaths", `must hold whole paths, such as "/srv/data" or "~/.aws"`)
		} else if sandbox.Level == config.SandboxWorkspace {
			sandbox.Paths = append(sandbox.Paths, filepath.Clean(path))
		}
	}
	return sandbox
}

// apiSandbox is that of the sessions that belong to no channel.
func (s Scope) apiSandbox(c *checker) config.Sandbox {
	field := findField(findField(catalog.TopLevel(), "serve").Fields, "sandbox")
	level := s.inherit(c, func(n *node) *node { return c.value(field, n, "serve.sandbox") }, "serve", "sandbox")
	return config.Sandbox{Level: config.SandboxLevel(cmp.Or(level.string(), field.Default))}
}
