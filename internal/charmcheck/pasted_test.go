package charmcheck_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASlipOfPastingIsNamed(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		head + "requires:\n\tdb: mysql\n":               "metadata.yaml:5: .*is indented with a tab",
		head + "requires:\n\u00a0\u00a0db: mysql\n":     "metadata.yaml:5: .*has a no-break space",
		"name:\u00a0shop\nsummary: s\ndescription: d\n": "metadata.yaml:1: .*has a no-break space",
		"name: shop\nsummary:\u00a0s\ndescription: d\n": "metadata.yaml:2: .*has a no-break space",
		"```yaml\n" + head + "```\n":                    "metadata.yaml:1: .*is a Markdown code fence",
	} {
		assert.Regexp(t, want, strings.Join(checkDirectory(t, map[string]string{"metadata.yaml": text}), "\n"))
	}
	prose := "name: shop\nsummary: Note:\u00a0s\ndescription: |\n  ```\n  \tcode\n  ```\n"
	assert.Empty(t, checkDirectory(t, map[string]string{"metadata.yaml": prose}))
}
