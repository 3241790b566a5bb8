// Package failover chooses which of several sources' certificates is served.
package failover

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// A Source is one place that a certificate comes from. Lists of them are in
// order of precedence.
type Source struct {
	// HasPair is whether it has a key and a certificate at all.
	HasPair bool
	// Good is whether that pair is fit to serve now.
	Good bool
	// Primary marks a source that the operator means to be served, so that its
	// trouble is never played down as a standby's.
	Primary bool
	// Status is zero if there is nothing to say.
	Status juju.Status
}

// Choose returns the index of the first source with a good pair, or else of the
// first with any pair, since an expired certificate is safer than plain text.
// It returns -1 if there is nothing to serve.
func Choose(sources []Source) int {
	if i := slices.IndexFunc(sources, func(s Source) bool { return s.HasPair && s.Good }); i >= 0 {
		return i
	}
	return slices.IndexFunc(sources, func(s Source) bool { return s.HasPair })
}

// Statuses sorts the sources' statuses by [StatusOf].
func Statuses(sources []Source) (inUse, standby []juju.Status) {
	for i := range sources {
		switch status, standsBy := StatusOf(sources, i); {
		case status == juju.Status{}:
		case standsBy:
			standby = append(standby, status)
		default:
			inUse = append(inUse, status)
		}
	}
	return inUse, standby
}

// StatusOf returns the status to show for one of the sources. While another is
// served it is marked "standby", and waiting for it does not make the charm wait.
func StatusOf(sources []Source, i int) (status juju.Status, standby bool) {
	source, served := sources[i], Choose(sources)
	if source.Status == (juju.Status{}) || served < 0 || i == served || source.Primary {
		return source.Status, false
	}
	return words.Standby(source.Status), true
}
