package field

import "strings"

// NoBreakSpace follows "line N" in a message about YAML that has one.
const NoBreakSpace = "has a no-break space, as in text copied from a web page: use a plain space"

// YAMLSlip finds the likely cause of a parser's complaint among the slips of
// pasting, which Juju refuses too without saying why. The cause follows "line N"
// in a message. Without one the line is 0.
func YAMLSlip(text string) (line int, cause string) {
	for content := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line++
		content = strings.TrimLeft(content, " ")
		switch {
		case strings.HasPrefix(content, "```"):
			return line, "is a Markdown code fence: remove it"
		case strings.HasPrefix(content, "//"):
			return line, "is a // comment: start it with # instead"
		case strings.HasPrefix(content, "\u00a0") || strings.Contains(content, ":\u00a0"):
			return line, NoBreakSpace
		case strings.HasPrefix(content, "\t"):
			return line, "is indented with a tab: use spaces"
		}
	}
	return 0, ""
}
