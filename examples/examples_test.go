package examples

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheWebApplicationIsShortAndTouchesNoDatabag(t *testing.T) {
	t.Parallel()
	code, err := Templates.ReadFile("web-app/main.go")
	require.NoError(t, err)
	assert.LessOrEqual(t, strings.Count(string(code), "\n"), 120)
	assert.NotRegexp(t, `Databag|(App|Unit)Data\(|\.Relations\(`, string(code))
}

// Grafana's charm logs a warning whenever it reads a dashboard that has no version.
func TestTheWebApplicationsDashboardHasAVersion(t *testing.T) {
	t.Parallel()
	text, err := Templates.ReadFile("web-app/dashboard.json")
	require.NoError(t, err)
	var dashboard struct{ Version int }
	require.NoError(t, json.Unmarshal(text, &dashboard))
	assert.Positive(t, dashboard.Version)
}

func TestTheTutorialQuotesTheWebApplication(t *testing.T) {
	t.Parallel()
	code, err := Templates.ReadFile("web-app/main.go")
	require.NoError(t, err)
	tutorial, err := os.ReadFile("../docs/authors/tutorial.md")
	require.NoError(t, err)
	quotes := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(tutorial, -1)
	require.NotEmpty(t, quotes)
	for _, quote := range quotes {
		assert.Contains(t, string(code), string(quote[1]))
	}
}
