package pki

import (
	"crypto"
	"crypto/x509"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Pair is a private key with the chain of its certificate.
type Pair struct {
	Key   crypto.Signer
	Chain Chain
	// OtherRoots came with the chain for clients to trust as well, such as the
	// successor of its root.
	OtherRoots []*x509.Certificate
	// Notes tell the operator what was left out of the chain, and which clients
	// will refuse it. Each is a clause that is fit for a status.
	Notes []string
}

// Authorities returns what clients should trust: the top of the chain, unless
// that is a leaf without its issuer, and then the other roots.
func (p Pair) Authorities() []*x509.Certificate {
	if len(p.Chain) == 0 || len(p.Chain) == 1 && !IsSelfSigned(p.Chain.Leaf()) {
		return slices.Clone(p.OtherRoots)
	}
	return append([]*x509.Certificate{p.Chain.Top()}, p.OtherRoots...)
}

// ParsePair reads the fields tls-crt, tls-key and ca-crt of a secret. The chain
// may be in any order and spread over the fields; ca may be empty, and so may
// key if crt holds it. Errors name the field at fault. Whether the pair is valid
// now is for the caller to check. For what an operator supplies, prefer
// [Criteria.ParseSecret].
func ParsePair(crt, key, ca string) (Pair, error) {
	return Criteria{}.ParseSecret(map[string]string{"tls-crt": crt, "tls-key": key, "ca-crt": ca})
}

// ParseSecret reads a secret that holds tls-crt and tls-key, or else a PKCS #12
// file as pfx with its password, and optionally ca-crt. Errors name the key at
// fault. The chain is chosen as by [Criteria.Assemble].
func (c Criteria) ParseSecret(content map[string]string) (Pair, error) {
	source := "tls-crt" // the key that holds the leaf
	var key crypto.Signer
	var certs, authorities []*x509.Certificate
	var err error
	_, hasCrt := content["tls-crt"]
	_, hasPFX := content["pfx"]
	switch noPEM := isBlank(content["tls-crt"]) && isBlank(content["tls-key"]); {
	case noPEM && hasPFX:
		source = "pfx"
		key, certs, err = parsePFXField(content["pfx"], content["password"])
	case noPEM && !hasCrt:
		err = invalidf("the secret has the keys %.200s; it needs tls-crt and tls-key, or pfx and password", strings.Join(slices.Sorted(maps.Keys(content)), ", "))
	default:
		key, certs, err = parsePEMFields(content["tls-crt"], content["tls-key"])
	}
	if err != nil {
		return Pair{}, err
	}
	if !isBlank(content["ca-crt"]) {
		if authorities, err = certificatesInField("ca-crt", content["ca-crt"]); err != nil {
			return Pair{}, err
		}
	}
	if source == "tls-crt" && len(certificatesOf(key.Public(), certs)) == 0 {
		return Pair{}, wrongKey(key, certs, authorities)
	}

	pair, err := c.Assemble(key.Public(), certs, authorities)
	if err != nil {
		return Pair{}, inField(source, err)
	}
	pair.Key = key
	pair.Notes = append(pair.Notes, ignoredKeys(content, source, "tls-key", "ca-crt")...)
	return pair, nil
}

// ignoredKeys has a note for each key of a secret that holds PEM or DER and was not read.
func ignoredKeys(content map[string]string, read ...string) (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if slices.Contains(read, name) {
			continue
		}
		if _, err := scan(content[name]); err == nil {
			notes = append(notes, "ignored the secret's key "+quote(name))
		}
	}
	return notes
}

func parsePFXField(pfx, password string) (crypto.Signer, []*x509.Certificate, error) {
	key, certs, err := parsePKCS12(pfx, password)
	if err == nil {
		err = checkStrength(key.Public())
	}
	return key, certs, inField("pfx", err)
}

// parsePEMFields also returns the certificates that share a file with the key.
func parsePEMFields(crt, key string) (crypto.Signer, []*x509.Certificate, error) {
	inCrt, err := scanField("tls-crt", crt)
	if err != nil {
		return nil, nil, err
	}
	inKey := inCrt
	if !isBlank(key) || !inCrt.hasKey() && !inCrt.has(kindPKCS12) {
		if inKey, err = scanField("tls-key", key); err != nil {
			return nil, nil, err
		}
	}
	if inCrt.hasKey() && !inCrt.has(kindCertificate) && inKey.has(kindCertificate) {
		return nil, nil, invalidf("tls-crt holds the private key and tls-key the certificate; swap them")
	}
	certs, err := inCrt.certificates()
	if err != nil {
		return nil, nil, inField("tls-crt", err)
	}
	signer, err := inKey.key()
	if err == nil {
		err = checkStrength(signer.Public())
	}
	if err != nil {
		return nil, nil, inField("tls-key", err)
	}
	withKey, _ := inKey.certificates() // there are usually none
	// An older certificate of the key, kept in its file, must not stand in for tls-crt.
	withKey = slices.DeleteFunc(withKey, func(cert *x509.Certificate) bool { return SameKey(signer.Public(), publicKey(cert)) })
	return signer, append(certs, withKey...), nil
}

func wrongKey(key crypto.Signer, certs, authorities []*x509.Certificate) error {
	if len(certificatesOf(key.Public(), authorities)) > 0 {
		return invalidf("tls-key belongs to a certificate in ca-crt, not tls-crt; swap tls-crt and ca-crt")
	}
	leaf := certs[max(0, slices.IndexFunc(certs, func(c *x509.Certificate) bool { return !c.IsCA }))]
	return invalidf("tls-key is the key of another certificate, not of %s in tls-crt; supply the key that was used to request it", describe(leaf))
}

func isBlank(text string) bool {
	return strings.Trim(unmangle(text), " \t\r\n\"'") == ""
}

func inField(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

func certificatesInField(name, text string) ([]*x509.Certificate, error) {
	found, err := scanField(name, text)
	if err != nil {
		return nil, err
	}
	certs, err := found.certificates()
	return certs, inField(name, err)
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
	return nil, inField(name, err)
}
