package pki

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Pair is a private key with the chain of its certificate.
type Pair struct {
	Key   crypto.Signer
	Chain Chain
}

// ParsePair reads the fields tls-crt, tls-key and ca-crt of a secret. The chain
// may be in any order and spread over the fields; ca may be empty, and so may
// key if crt holds it. Errors name the field at fault. Whether the pair is valid
// now is for the caller to check.
func ParsePair(crt, key, ca string) (Pair, error) {
	inCrt, err := scanField("tls-crt", crt)
	if err != nil {
		return Pair{}, err
	}
	inKey := inCrt
	if !isBlank(key) || !inCrt.hasKey() {
		if inKey, err = scanField("tls-key", key); err != nil {
			return Pair{}, err
		}
	}
	if inCrt.hasKey() && !inCrt.has(kindCertificate) && inKey.has(kindCertificate) {
		return Pair{}, invalidf("tls-crt holds the private key and tls-key the certificate; swap them")
	}
	certs, err := inCrt.certificates()
	if err != nil {
		return Pair{}, fmt.Errorf("tls-crt: %w", err)
	}
	signer, err := inKey.key()
	if err == nil {
		err = checkStrength(signer.Public())
	}
	if err != nil {
		return Pair{}, fmt.Errorf("tls-key: %w", err)
	}
	var authorities []*x509.Certificate
	if !isBlank(ca) {
		if authorities, err = ParseCertificates(ca); err != nil {
			return Pair{}, fmt.Errorf("ca-crt: %w", err)
		}
	}
	return assemble(signer, certs, authorities)
}

func assemble(key crypto.Signer, certs, authorities []*x509.Certificate) (Pair, error) {
	leaf := certificateFor(key, certs)
	switch {
	case leaf != nil:
	case certificateFor(key, authorities) != nil:
		return Pair{}, invalidf("tls-key belongs to a certificate in ca-crt, not tls-crt; swap tls-crt and ca-crt")
	default:
		return Pair{}, invalidf("tls-key is the key of another certificate, not of %s in tls-crt; supply the key that was used to request it",
			describe(likelyLeaf(certs)))
	}
	chain, err := BuildChain(leaf, slices.Concat(certs, authorities))
	if err != nil {
		return Pair{}, fmt.Errorf("tls-crt: %w", err)
	}
	if len(authorities) > 0 && !slices.ContainsFunc(authorities, chain.holdsIdentityOf) && !IsSelfSigned(chain.Top()) {
		return Pair{}, invalidf("ca-crt did not issue tls-crt: the certificate of %s is missing; add it to tls-crt, or leave ca-crt out",
			quote(cmp.Or(chain.Top().Issuer.CommonName, chain.Top().Issuer.String())))
	}
	return Pair{Key: key, Chain: chain}, nil
}

// certificateFor picks the longest-lived certificate of key, or nil.
func certificateFor(key crypto.Signer, certs []*x509.Certificate) *x509.Certificate {
	var best *x509.Certificate
	for _, cert := range certs {
		if SameKey(key.Public(), cert.PublicKey) &&
			(best == nil || cmp.Or(cert.NotAfter.Compare(best.NotAfter), compareDER(cert, best)) > 0) {
			best = cert
		}
	}
	return best
}

func likelyLeaf(certs []*x509.Certificate) *x509.Certificate {
	return certs[max(0, slices.IndexFunc(certs, func(c *x509.Certificate) bool { return !c.IsCA }))]
}

func isBlank(text string) bool {
	return strings.Trim(unmangle(text), " \t\r\n\"'") == ""
}

var fileName = regexp.MustCompile(`^\s*[-\w~./@]*[./][-\w./]{1,40}\s*$`)

// scanField is scan for a field of a secret, with advice for the usual slips on
// juju's command line.
func scanField(name, text string) (blocks, error) {
	found, err := scan(text)
	switch {
	case err == nil:
		return found, nil
	case isBlank(text):
		return nil, fmt.Errorf("%s: %w (juju update-secret replaces every key, so give them all)", name, err)
	case fileName.MatchString(text):
		return nil, fmt.Errorf("%s: %w (write %s#file=PATH)", name, err, name)
	}
	return nil, fmt.Errorf("%s: %w", name, err)
}
