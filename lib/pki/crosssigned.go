package pki

import (
	"crypto/x509"
	"regexp"
)

// rootName matches "Root CA", "EXAMPLE_ROOT" and "ExampleRootCA2".
var rootName = regexp.MustCompile(`(?i:(^|[^a-z])root)|Root`)

// isCrossSignedRoot reports whether issuer, which stands above the intermediate
// child, is a root that an older root has signed. Clients that trust the newer
// root do without that certificate, whereas they need every intermediate.
//
// No field tells the two apart. So issuer must have no constraints of its own,
// and either be named as a root or be one in the trust store.
func (c Criteria) isCrossSignedRoot(issuer, child *x509.Certificate) bool {
	constrained := limitsPath(issuer) || len(issuer.ExtKeyUsage) > 0 || extensionOf(issuer, extensionID(extNameConstraints)) != nil
	if !child.IsCA || !isCA(issuer) || looksSelfSigned(issuer) || constrained {
		return false
	}
	if rootName.MatchString(issuer.Subject.CommonName) {
		return true
	}
	_, err := child.Verify(x509.VerifyOptions{Roots: c.TrustStore, CurrentTime: c.Now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return err == nil
}

// withoutCrossCertificate cuts an unsound path below a cross-signed root, unless
// the path leads to a root that is still valid, which clients are then meant to trust.
func (c Criteria) withoutCrossCertificate(whole path) path {
	if whole.sound() || c.Now.IsZero() || whole.rooted && validAt(Chain{whole.chain.Top()}, c.Now) {
		return whole
	}
	for i := len(whole.chain) - 1; i > 0; i-- {
		short, link := c.judge(whole.chain[:i:i]), whole.chain[i]
		if !short.sound() {
			continue
		}
		if c.isCrossSignedRoot(link, short.chain.Top()) {
			short.cut, short.anchored = link, whole.anchored
			return short
		}
		break
	}
	return whole
}
