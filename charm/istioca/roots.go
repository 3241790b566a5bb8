package istioca

import (
	"crypto/x509"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// roots is a list of root certificates. Its order never changes, because istiod
// compares root-cert.pem byte for byte and takes any difference for a new root.
type roots []*x509.Certificate

func (r roots) pem() string { return pki.EncodeCertificates(r...) }

func (r roots) has(root *x509.Certificate) bool { return slices.ContainsFunc(r, root.Equal) }

// with appends those of more that are new.
func (r roots) with(more ...*x509.Certificate) roots {
	for _, root := range more {
		if !r.has(root) {
			r = append(slices.Clip(r), root)
		}
	}
	return r
}

// among returns the roots that other has too.
func (r roots) among(other roots) roots {
	return slices.DeleteFunc(slices.Clone(r), func(root *x509.Certificate) bool { return !other.has(root) })
}

// same reports whether both hold the same roots, in any order.
func (r roots) same(other roots) bool {
	return len(r.among(other)) == len(r) && len(other.among(r)) == len(other)
}
