package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// step is a block of commands in a guide, and the result that the guide shows.
type step struct {
	line     int
	commands string
	shown    string
}

var (
	fence    = regexp.MustCompile("(?ms)^( *)```(\\S*)[^\n]*\n(.*?)^ *``` *$")
	addModel = regexp.MustCompile(`(?m)^juju add-model ([a-z0-9-]+)`)
	ellipsis = regexp.MustCompile(` ?(\\\.\\\.\\\.|…) ?`)
)

// stepsOf returns the steps that can run in the playground: each sh block that
// does not open with "# Needs ...", with the text block after it, if any.
func stepsOf(page string) []step {
	var steps []step
	afterStep := false
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		indent, language := page[at[2]:at[3]], page[at[4]:at[5]]
		var body string
		for line := range strings.Lines(page[at[6]:at[7]]) {
			body += strings.TrimPrefix(line, indent)
		}
		runs := language == "sh" && !strings.HasPrefix(body, "# Needs ")
		switch {
		case runs:
			steps = append(steps, step{line: 1 + strings.Count(page[:at[0]], "\n"), commands: body})
		case language == "text" && afterStep:
			steps[len(steps)-1].shown = body
		}
		afterStep = runs
	}
	return steps
}

// unrunCommands returns the opening lines of the blocks that a reader could
// take for commands, though stepsOf passes them over.
func unrunCommands(page string) []string {
	var openings []string
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		if slices.Contains([]string{"", "bash", "shell", "shell-session", "console"}, block[2]) {
			openings = append(openings, "```"+block[2])
		}
	}
	return openings
}

// modelsOf returns the models that the steps add.
func modelsOf(steps []step) []string {
	var models []string
	for _, s := range steps {
		for _, match := range addModel.FindAllStringSubmatch(s.commands, -1) {
			models = append(models, match[1])
		}
	}
	return models
}

// check fails unless each line shown is a line of the output, in that order.
// Runs of spaces count as one, and an ellipsis stands for any text.
func (s step) check(output string) error {
	rest := squeeze(output)
	for line := range strings.Lines(squeeze(s.shown)) {
		line = strings.TrimSpace(line)
		pattern := regexp.MustCompile("(?m)^" + ellipsis.ReplaceAllString(regexp.QuoteMeta(line), ".*") + "$")
		at := pattern.FindStringIndex(rest)
		if at == nil {
			return fmt.Errorf("the page shows %q, but the output is:\n%s", line, output)
		}
		rest = strings.TrimPrefix(rest[at[1]:], "\n")
	}
	return nil
}

// squeeze drops blank lines, and leaves one space between words.
func squeeze(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n")
}

func TestAPageIsReadAsStepsAndResults(t *testing.T) {
	t.Parallel()
	page := strings.ReplaceAll(`# Guide
~~~sh
juju add-model shop
~~~
It prints:
~~~text
Added
~~~
~~~sh
# Needs a real controller.
juju add-model real
~~~
~~~text
Not checked
~~~
~~~shell-session
$ not run
~~~
1. In a list:
   ~~~sh title="Kept"
   cat <<END
     kept
   END
   ~~~
~~~yaml
not: run
~~~
`, "~~~", "```")
	steps := stepsOf(page)
	require.Equal(t, []step{{2, "juju add-model shop\n", "Added\n"}, {20, "cat <<END\n  kept\nEND\n", ""}}, steps)
	assert.Equal(t, []string{"shop"}, modelsOf(steps))
	assert.Equal(t, []string{"```shell-session"}, unrunCommands(page))
}

func TestAResultMustShowWholeLinesInOrder(t *testing.T) {
	t.Parallel()
	const output = "Unit    Status\r\nweb/0*  active  until 2031-01-01\n\nlast"
	for shown, matches := range map[string]bool{
		"":                             true,
		"Unit Status\nlast":            true,
		"web/0* active until ...":      true,
		"web/0* … 2031-01-01\n…":       true,
		"last\nUnit Status":            false,
		"last\nlast":                   false,
		"web/0* active":                false,
		"web/0* blocked ...":           false,
		"web/0. active until 2031-...": false,
	} {
		assert.Equal(t, matches, step{shown: shown}.check(output) == nil, shown)
	}
}
