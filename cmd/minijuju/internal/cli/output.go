package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"
	"gopkg.in/yaml.v2"
)

// choice is an option that takes one of a few words. The first is its default.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("not one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// output is a command's --format option.
type output struct{ choice }

func formatOption(f *pflag.FlagSet, formats ...string) *output {
	o := &output{choice{value: formats[0], allowed: formats}}
	f.Var(o, "format", "Output format")
	return o
}

// write prints value as JSON or YAML, or calls forPeople for any other format.
func (o *output) write(w io.Writer, value any, forPeople func(io.Writer) error) error {
	var buffer bytes.Buffer
	var err error
	switch o.value {
	case "json":
		err = json.NewEncoder(&buffer).Encode(value)
	case "yaml":
		err = writeYAML(&buffer, value)
	default:
		err = forPeople(&buffer)
	}
	if err == nil {
		_, err = buffer.WriteTo(w)
	}
	return err
}

func writeYAML(w io.Writer, value any) error {
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// latest returns the last count items, or all of them if there are fewer.
func latest[T any](items []T, count uint) []T {
	return items[uint(len(items))-min(uint(len(items)), count):]
}

// table is a heading and the rows below it.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// writeTables prints the tables that have rows, aligned and a line apart.
func writeTables(w io.Writer, tables ...table) error {
	oneLine := strings.NewReplacer("\t", " ", "\n", " ", "\r", " ", "\v", " ", "\f", " ")
	var buffer bytes.Buffer
	for _, t := range tables {
		if len(t) < 2 {
			continue
		}
		if buffer.Len() > 0 {
			buffer.WriteByte('\n')
		}
		aligned := tabwriter.NewWriter(&buffer, 0, 0, 2, ' ', 0)
		for _, row := range t {
			for _, cell := range row {
				fmt.Fprint(aligned, oneLine.Replace(cell), "\t")
			}
			fmt.Fprintln(aligned)
		}
		if err := aligned.Flush(); err != nil {
			return err
		}
	}
	for line := range strings.Lines(buffer.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}
