package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPeerIsRelatedByItsRole(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		endpoints, endpoint string
		workloads           []workload
	}{
		"a provider":                 {"provides: {out: tls-certificates}", "out", []workload{tenCertificates(), tenRequirers()}},
		"a provider with a limit":    {"provides: {out: {interface: tls-certificates, limit: 1}}", "out", []workload{tenCertificates()}},
		"a requirer":                 {"requires: {db: mysql, tls: tls-certificates}", "tls", []workload{oneCertificate()}},
		"one that is both provides":  {"requires: {above: tls-certificates}\nprovides: {below: tls-certificates}", "below", []workload{tenCertificates(), tenRequirers()}},
		"one that is neither, alone": {"requires: {db: mysql}", "", []workload{{role: alone}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			metadata := "name: other\nsummary: s\ndescription: d\n" + c.endpoints + "\n"
			require.NoError(t, os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte(metadata), 0o600))
			var want []scenario
			for _, w := range c.workloads {
				want = append(want, scenario{charm: "other", path: dir, endpoint: c.endpoint, peer: true, workload: w})
			}

			got, err := peerScenarios(dir)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestAPeerThatIsNoCharmIsNamed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := peerScenarios(dir)
	assert.ErrorContains(t, err, dir)
	assert.ErrorContains(t, err, "metadata.yaml")
}
