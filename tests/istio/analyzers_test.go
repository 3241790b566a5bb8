//go:build istio

package istio

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// istiod runs the analyzers of istioctl analyze after each change. It logs each
// warning and error when it appears and when it goes, which is surer than the
// statuses that it also writes. A sound object gets no word at all, so these
// faulty ones show when the analyzers have run.
const faultyManifest = `
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {namespace: default, name: %[1]s}
spec:
  selector: {test: %[1]s}
  servers: [{port: {name: http, number: 80, protocol: HTTP}, hosts: [%[1]s.example]}]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {namespace: default, name: %[1]s}
spec: {hosts: [%[1]s.example], gateways: [missing], http: [{directResponse: {status: 404}}]}
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {namespace: default, name: %[1]s}
spec: {workloadSelector: {labels: {test: %[1]s}}}
`

// everyFiltersWarning is what Istio says of any EnvoyFilter.
const everyFiltersWarning = "EnvoyFilter exposes internal implementation details"

// analysisLine captures whether a finding has gone, its text, and its object's
// kind, namespace and name.
var analysisLine = regexp.MustCompile(`Configuration analysis( resolved)?: (\w+ \[IST\d+\] \((\w+) ([^/ ]+)/([^ )]+).*)`)

// analyze waits until the analyzers have looked at all that has been written, and
// returns the name by which istiod's log shows when that was.
func (m *model) analyze() (mark string) {
	m.t.Helper()
	mark = "faulty-" + strings.ToLower(rand.Text()[:8])
	m.apply(faultyManifest, mark)
	for _, kind := range []string{"Gateway", "VirtualService", "EnvoyFilter"} {
		eventually(m.t, func(context.Context) error { return sharedIstiod.logged("(" + kind + " default/" + mark) })
	}
	return mark
}

// findingsBetween returns what stood against the objects in some namespaces at
// any time from one mark in the log to another. The objects that stand in for
// pods and their Services are left out, and so are those that istiod derives from
// Gateway API's for its own use, whose names have a tilde.
func findingsBetween(log, from, to string, namespaces ...string) []string {
	standing, begun := map[string]bool{}, false
	for _, line := range analysisLine.FindAllStringSubmatch(log, -1) {
		resolved, finding, kind, namespace, name := line[1] != "", line[2], line[3], line[4], line[5]
		if strings.Contains(finding, to) {
			break
		}
		begun = begun || strings.Contains(finding, from)
		switch {
		case !slices.Contains(namespaces, namespace), kind == "Pod", kind == "Service", strings.Contains(name, "~"):
		case strings.Contains(finding, everyFiltersWarning), conflictsElsewhere(finding, namespace):
		case !resolved:
			standing[finding] = true
		case !begun:
			delete(standing, finding)
		}
	}
	return slices.Sorted(maps.Keys(standing))
}

// conflictsElsewhere reports a conflict with other tests' Gateways alone. The
// analyzer takes a Gateway API Gateway, which has no selector, to be on every pod.
func conflictsElsewhere(finding, namespace string) bool {
	_, others, conflicts := strings.Cut(finding, "Conflict with gateways ")
	return conflicts && !strings.Contains(others, namespace+"/")
}

// findings returns the analyzers' warnings and errors about the objects of the
// model and of its gateway.
func (m *model) findings() []string {
	m.t.Helper()
	m.settle()
	from, to := m.analyze(), m.analyze()
	log, err := sharedIstiod.wholeLog()
	require.NoError(m.t, err)
	return findingsBetween(log, from, to, m.Name(), m.pod.namespace)
}

// expectNoFindings waits until the analyzers have nothing against the model.
func (m *model) expectNoFindings() {
	m.t.Helper()
	eventually(m.t, func(context.Context) error {
		if found := m.findings(); len(found) > 0 {
			return fmt.Errorf("the analyzers found %q", found)
		}
		return nil
	})
}

func TestTheAnalyzersFindARouteToNowhere(t *testing.T) {
	t.Parallel()
	m := newModel(t, canonical, nil)
	m.apply(longGatewayName, m.Name())
	assert.Contains(t, strings.Join(m.findings(), "\n"), `host not found: "legacy"`)
}
