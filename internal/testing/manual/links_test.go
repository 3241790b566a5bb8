package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// repository is how a page that is shown on Charmhub links to the manual.
const repository = "https://github.com/gateway-tls/gateway-tls/blob/main/"

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^a-z0-9_ -]`)
)

// pages returns the files that match, as paths from the repository's root.
func pages(t *testing.T, patterns ...string) (all []string) {
	t.Helper()
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			all = append(all, strings.TrimPrefix(path, root+"/"))
		}
	}
	return all
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryPageIsListed(t *testing.T) {
	t.Parallel()
	readme, index := read(t, "README.md"), read(t, "docs/README.md")
	for _, page := range pages(t, "docs/*/*.md") {
		assert.True(t, strings.Contains(readme, "("+page+")"), "the README does not list %s", page)
		assert.True(t, strings.Contains(index, "("+strings.TrimPrefix(page, "docs/")+")"), "the index does not list %s", page)
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t, "README.md", "docs/*.md", "docs/*/*.md", "charm/*/README.md", "examples/*/README.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			where, path, anchor := fmt.Sprintf("%s in %s", match[0], page), match[1], match[2]
			target, ours := strings.CutPrefix(path, repository)
			switch {
			case ours:
			case strings.Contains(path, "://"):
				continue
			case path == "":
				target = page
			default:
				target = filepath.Join(filepath.Dir(page), path)
			}
			_, err := os.Stat(filepath.Join(root, target))
			assert.NoError(t, err, where)
			if err == nil && anchor != "" {
				assert.Contains(t, anchors(prose(t, target)), anchor, where)
			}
		}
	}
}
