package jujutest

import (
	"fmt"
	"slices"
)

// version is a release of Juju: major, minor and patch.
type version [3]int

func parseVersion(text string) (version, error) {
	var v version
	_, err := fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2])
	known := v.atLeast(3, 4, 0) && !v.atLeast(3, 7, 0) || v.isJuju4() && !v.atLeast(4, 1, 0)
	if err != nil || !known {
		return v, invalidf("cannot imitate Juju %q: give a release from 3.4.0 to 3.6, or of 4.0, such as %s", text, DefaultJujuVersion)
	}
	return v, nil
}

func (v version) atLeast(major, minor, patch int) bool {
	return slices.Compare(v[:], []int{major, minor, patch}) >= 0
}

func (v version) isJuju4() bool { return v.atLeast(4, 0, 0) }

// secretLimits returns the most bytes in one value and in all, after base64.
func (v version) secretLimits() (value, total int) {
	switch {
	case v.atLeast(3, 6, 9):
		return 1_000_000, 1_000_000
	case v.atLeast(3, 4, 1):
		return 8 << 10, 64 << 10
	}
	return 5 << 10, 64 << 10
}

// removesRevisionsSafely is false where removing revision 1 also removes 10 to
// 19, a second removal fails, and a hook's last removal replaces the others.
func (v version) removesRevisionsSafely() bool { return v.atLeast(3, 6, 11) }

// commitsAtomically is whether secrets are part of the hook's one transaction.
func (v version) commitsAtomically() bool { return v.atLeast(4, 0, 12) }

func (v version) panicsOnEmptyState() bool { return v.isJuju4() && !v.atLeast(4, 0, 12) }

// cannotCreateSecrets is so on a cluster with RBAC, which the model assumes.
func (v version) cannotCreateSecrets() bool { return v.atLeast(4, 0, 11) && !v.atLeast(4, 0, 14) }

// secretRefusal is the error for a unit that may not read or manage a secret.
func (v version) secretRefusal(u *Unit, verb string) error {
	if v.isJuju4() {
		return fmt.Errorf("%q is not allowed to %s this secret", u.name, verb)
	}
	return errDenied
}
