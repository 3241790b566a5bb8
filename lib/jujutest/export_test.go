package jujutest

import (
	"context"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// WithAgentCode returns the charm with code that calls hook tools directly, so
// that the engine is tested apart from package juju.
func (ch *Charm) WithAgentCode(code func(context.Context, juju.Agent) error) *Charm {
	return &Charm{files: ch.files, code: code}
}

// ToolNames returns the tools that the engine implements.
func ToolNames() []string { return sortedKeys(tools) }
