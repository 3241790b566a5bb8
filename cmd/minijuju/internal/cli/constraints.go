package cli

import (
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// constraints are checked and remembered, but limit nothing on this machine.
// Each value has the type that juju prints: a number, a bool, a list or a string.
type constraints map[string]any

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)([MGTP]?)$`)

// parseConstraints reads KEY=VALUE words. An empty value sets no constraint.
func parseConstraints(args []string) (constraints, error) {
	pairs, err := parsePairs(strings.Fields(strings.Join(args, " ")))
	if err != nil {
		return nil, err
	}
	parsed := constraints{}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if pairs[key] == "" {
			continue
		}
		if parsed[key], err = parseConstraint(key, pairs[key]); err != nil {
			return nil, usagef("bad %q constraint: %w", key, err)
		}
	}
	return parsed, nil
}

func parseConstraint(key, text string) (any, error) {
	switch key {
	case "mem", "root-disk":
		match := sizePattern.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("%q is not a size such as 512M or 2G", text)
		}
		size, err := strconv.ParseFloat(match[1], 64)
		return uint64(math.Ceil(size * math.Pow(1024, float64(strings.Index("MGTP", match[2]))))), err
	case "cores", "cpu-power":
		number, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", text)
		}
		return number, nil
	case "allocate-public-ip":
		if text != "true" && text != "false" {
			return nil, fmt.Errorf("%q is neither true nor false", text)
		}
		return text == "true", nil
	case "arch":
		if text != architecture() {
			return nil, fmt.Errorf("this machine is %s, not %s", architecture(), text)
		}
		return text, nil
	case "spaces", "tags", "zones":
		return splitList(text), nil
	case "container", "image-id", "instance-role", "instance-type", "root-disk-source", "virt-type":
		return text, nil
	}
	return nil, fmt.Errorf("juju has no constraint %q", key)
}

// String gives the constraints as they could be typed.
func (c constraints) String() string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(c)) {
		text := fmt.Sprint(c[key])
		if list, ok := c[key].([]string); ok {
			text = strings.Join(list, ",")
		} else if key == "mem" || key == "root-disk" {
			text += "M"
		}
		words = append(words, key+"="+text)
	}
	return strings.Join(words, " ")
}

func setModelConstraints(_ *session, m *model, args []string) error {
	parsed, err := parseConstraints(args)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.constraints = parsed
	return nil
}

func modelConstraints(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "constraints", "json", "yaml")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args); err != nil {
			return err
		}
		m.mu.Lock()
		shown := m.constraints
		m.mu.Unlock()
		return out.write(s.Stdout, shown, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, shown)
			return err
		})
	})
}
