package examples

import (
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
