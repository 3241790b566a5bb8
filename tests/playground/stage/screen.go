package stage

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Screen prints the story, in colour on a terminal.
type Screen struct {
	w      io.Writer
	colour bool
}

// SGR codes.
const (
	bold  = "1"
	faint = "2"
	green = "32"
	cyan  = "36"
)

// NewScreen returns a screen that writes to f.
func NewScreen(f *os.File) Screen {
	return Screen{w: f, colour: IsTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether f is a terminal, which /dev/null is not.
func IsTerminal(f *os.File) bool {
	_, err := unix.IoctlGetTermios(int(f.Fd()), unix.TCGETS)
	return err == nil
}

// Chapter prints a heading.
func (s Screen) Chapter(format string, args ...any) {
	fmt.Fprintln(s.w)
	s.line(bold, fmt.Sprintf(format, args...))
}

// Note prints a remark.
func (s Screen) Note(format string, args ...any) {
	s.line(faint, "  "+fmt.Sprintf(format, args...))
}

// Command prints a command as it would be typed, with each --config on a line
// of its own.
func (s Screen) Command(words ...string) {
	s.line(cyan, "  $ "+strings.ReplaceAll(strings.Join(words, " "), " --config", " \\\n        --config"))
}

// Output prints what a command printed.
func (s Screen) Output(text string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		fmt.Fprintln(s.w, strings.TrimRight("    "+line, " \n"))
	}
}

// Checked reports something that has just been verified.
func (s Screen) Checked(format string, args ...any) {
	s.line(green, "  ✓ "+fmt.Sprintf(format, args...))
}

func (s Screen) line(style, text string) {
	if s.colour {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(s.w, text)
}
