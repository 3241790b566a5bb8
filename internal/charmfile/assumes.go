package charmfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Assumes lists what a charm needs of the model; all of it must hold.
type Assumes []Assumption

// Assumption is either one feature or one group of further assumptions.
type Assumption struct {
	Feature
	AnyOf, AllOf Assumes
}

// Feature is an expression such as "k8s-api" or "juju >= 3.4".
type Feature struct {
	Name string
	// Op is ">=", "<", or empty when any version will do.
	Op      string
	Version string
}

var featurePattern = regexp.MustCompile(`^([a-z][a-z0-9-]*[a-z0-9])` +
	`(?:\s*(>=|<)\s*(\d{1,9}(?:\.\d{1,9}(?:-[a-z]+\d{0,9}|\.\d{1,9})?(?:\.\d{1,9})?)?))?$`)

// ParseFeature parses one feature expression.
func ParseFeature(text string) (Feature, error) {
	match := featurePattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Feature{}, fmt.Errorf(`cannot understand %q: write a feature such as "k8s-api" or "juju >= 3.4"; the only operators are >= and <`, text)
	}
	return Feature{Name: match[1], Op: match[2], Version: match[3]}, nil
}

// UnmarshalYAML accepts a feature expression, an any-of or an all-of.
func (a *Assumption) UnmarshalYAML(unmarshal func(any) error) error {
	var text string
	if unmarshal(&text) == nil {
		var err error
		a.Feature, err = ParseFeature(text)
		return err
	}
	var group struct {
		AnyOf Assumes `yaml:"any-of"`
		AllOf Assumes `yaml:"all-of"`
	}
	if err := unmarshal(&group); err != nil {
		return err
	}
	if (group.AnyOf == nil) == (group.AllOf == nil) {
		return errors.New(`an entry of assumes must be a feature, "any-of" or "all-of"`)
	}
	a.AnyOf, a.AllOf = group.AnyOf, group.AllOf
	return nil
}

// Unmet returns the assumptions that do not hold in a model with the given
// features, each mapped to its version. A feature whose version is empty meets
// any constraint.
func (as Assumes) Unmet(features map[string]string) Assumes {
	return slices.DeleteFunc(slices.Clone(as), func(a Assumption) bool { return a.holds(features) })
}

func (a Assumption) holds(features map[string]string) bool {
	switch {
	case a.AnyOf != nil:
		return len(a.AnyOf.Unmet(features)) < len(a.AnyOf)
	case a.AllOf != nil:
		return len(a.AllOf.Unmet(features)) == 0
	}
	version, ok := features[a.Name]
	if !ok || a.Op == "" || version == "" {
		return ok
	}
	return (slices.Compare(versionNumbers(version), versionNumbers(a.Version)) < 0) == (a.Op == "<")
}

// String gives the assumptions on one line.
func (as Assumes) String() string {
	parts := make([]string, len(as))
	for i, a := range as {
		switch {
		case a.AnyOf != nil:
			parts[i] = "any of (" + a.AnyOf.String() + ")"
		case a.AllOf != nil:
			parts[i] = "all of (" + a.AllOf.String() + ")"
		default:
			parts[i] = strings.TrimSpace(a.Name + " " + a.Op + " " + a.Version)
		}
	}
	return strings.Join(parts, ", ")
}

// versionNumbers returns major, minor and patch. A pre-release such as 3.6-beta1
// counts as 3.6.0.
func versionNumbers(version string) []int {
	numbers := make([]int, 3)
	release, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), "-")
	for i, part := range strings.Split(release, ".") {
		if i < len(numbers) {
			numbers[i], _ = strconv.Atoi(part)
		}
	}
	return numbers
}
