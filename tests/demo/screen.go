package main

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// screen prints the story, in colour on a terminal.
type screen struct {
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

func newScreen(f *os.File) screen {
	info, err := f.Stat()
	terminal := err == nil && info.Mode()&os.ModeCharDevice != 0
	return screen{w: f, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s screen) chapter(format string, args ...any) {
	fmt.Fprintln(s.w)
	s.line(bold, fmt.Sprintf(format, args...))
}

func (s screen) note(format string, args ...any) {
	s.line(faint, "  "+fmt.Sprintf(format, args...))
}

// command prints a command as it would be typed, with each --config on a line
// of its own.
func (s screen) command(words ...string) {
	s.line(cyan, "  $ "+strings.ReplaceAll(strings.Join(words, " "), " --config", " \\\n        --config"))
}

func (s screen) output(text string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		fmt.Fprintln(s.w, strings.TrimRight("    "+line, " \n"))
	}
}

// checked reports something that the demo has just verified.
func (s screen) checked(format string, args ...any) {
	s.line(green, "  ✓ "+fmt.Sprintf(format, args...))
}

func (s screen) line(style, text string) {
	if s.colour {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(s.w, text)
}
