package workload_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoOtherPackageLinksTheGPLClient(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./lib/...", "./hooks/...", "./cmd/...")
	list.Dir = "../.."
	output, err := list.Output()
	require.NoError(t, err)

	var linking []string
	for line := range strings.Lines(string(output)) {
		if name, deps, _ := strings.Cut(line, " "); strings.Contains(deps, "github.com/canonical/pebble") {
			linking = append(linking, name)
		}
	}
	assert.Equal(t, []string{"github.com/gateway-tls/gateway-tls/lib/workload"}, linking)
}
