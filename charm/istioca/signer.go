package istioca

import (
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// signer is a CA for istiod to sign with.
type signer struct {
	pki.Pair
	relation juju.RelationID
}

func (s signer) exists() bool { return s.Key != nil }

func (s signer) root() *x509.Certificate { return s.Chain.Top() }

// lastUse is when a tenth of the signer's life is left. From then on any other
// is better, even one under a root that some workloads have yet to learn.
func (s signer) lastUse() time.Time {
	notBefore, notAfter := s.Chain.Validity()
	return notAfter.Add(-notAfter.Sub(notBefore) / 10)
}

// check returns why the mesh could not work under this signer. istiod takes
// such signers without complaint, so check issues what istiod would, a
// certificate for itself and one for a workload, and verifies them as their
// peers would.
func (s signer) check(namespace, trustDomain string, now time.Time) error {
	ca := s.Chain.Leaf()
	switch {
	case !ca.IsCA || ca.KeyUsage&x509.KeyUsageCertSign == 0:
		return errors.New("it needs CA:TRUE and the keyCertSign usage")
	case len(s.Chain) == 1 && !pki.IsSelfSigned(ca):
		return errors.New("it came without its root")
	}
	var istiod x509.Certificate
	for _, service := range []string{"istiod", "istiod-remote", "istio-pilot"} {
		istiod.DNSNames = append(istiod.DNSNames, service+"."+namespace+".svc")
	}
	workload := x509.Certificate{URIs: []*url.URL{{Scheme: "spiffe", Host: trustDomain, Path: "/ns/default/sa/default"}}}
	err := cmp.Or(
		s.try(istiod, x509.ExtKeyUsageServerAuth, now),
		s.try(workload, x509.ExtKeyUsageServerAuth, now),
		s.try(workload, x509.ExtKeyUsageClientAuth, now))

	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case ok && invalid.Reason == x509.TooManyIntermediates:
		return errors.New("the path length of one of its issuers allows no CA below it")
	case ok && invalid.Reason == x509.CANotAuthorizedForThisName:
		return fmt.Errorf("its name constraints must allow %s.svc and URIs in %s", namespace, trustDomain)
	case ok && invalid.Reason == x509.IncompatibleUsage:
		return errors.New("its extended key usage must be both serverAuth and clientAuth, or absent")
	}
	return err
}

// try signs a certificate that is never seen outside, and verifies it.
func (s signer) try(template x509.Certificate, usage x509.ExtKeyUsage, now time.Time) error {
	key, err := pki.ECDSAP256.Generate()
	if err != nil {
		return err
	}
	template.NotBefore, template.NotAfter = s.Chain.Validity()
	der, err := x509.CreateCertificate(rand.Reader, &template, s.Chain.Leaf(), key.Public(), s.Key)
	if err != nil {
		return err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{usage}}
	options.Roots.AddCert(s.root())
	for _, issuer := range s.Chain {
		options.Intermediates.AddCert(issuer)
	}
	_, err = leaf.Verify(options)
	return err
}
