package tlscerts

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/internal/secrettext"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// credential is one private key with its request and, once that is answered,
// its chain. Each is one Juju secret.
type credential struct {
	pki.Pair
	csr *x509.CertificateRequest
	ca  bool
	// received is when the chain arrived.
	received time.Time
	revoked  bool
	// unsaved is whether it differs from its secret.
	unsaved bool
}

// keyIDLength is the length of [credential.id].
const keyIDLength = 12

// id names the credential by its public key.
func (c *credential) id() string { return keyID(c.csr) }

func keyID(csr *x509.CertificateRequest) string {
	sum := sha256.Sum256(csr.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])[:keyIDLength]
}

func (c *credential) issued() bool { return len(c.Chain) > 0 }

// take makes a verified answer the credential's own. Its notes are not stored,
// since every hook verifies the answer again.
func (c *credential) take(answer pki.Pair, now time.Time) {
	if !c.Chain.Equal(answer.Chain) {
		c.received, c.revoked, c.unsaved = now.Truncate(time.Second), false, true
	}
	c.unsaved = c.unsaved || !pki.Chain(c.OtherRoots).Equal(answer.OtherRoots)
	answer.Key = c.Key
	c.Pair = answer
}

func (c *credential) spec() spec {
	return spec{c.csr.RawSubject, pki.RequestNames(c.csr), pki.KeyTypeOf(c.csr.PublicKey), c.ca}
}

func (c *credential) expiry() time.Time {
	_, notAfter := c.Chain.Validity()
	return notAfter
}

// renewalTime is the moment at which share of the whole chain's validity has
// passed. An issuer that expires first brings it forward.
func (c *credential) renewalTime(share float64) time.Time {
	notBefore, notAfter := c.Chain.Validity()
	// In seconds, since a Duration cannot hold a validity that ends in 9999.
	lifetime := float64(notAfter.Unix() - notBefore.Unix())
	return time.Unix(notBefore.Unix()+int64(lifetime*cmp.Or(share, defaultRenewAt)), 0).UTC()
}

// overdueTime leaves the provider a third of the time from renewal to expiry,
// and the operator the rest: with the defaults, 10 and 20 days of 90.
func (c *credential) overdueTime(share float64) time.Time {
	due := c.renewalTime(share).Unix()
	return time.Unix(due+(c.expiry().Unix()-due)/3, 0).UTC()
}

func (c *credential) content() (juju.SecretContent, error) {
	key, err := pki.EncodeKey(c.Key)
	if err != nil {
		return nil, err
	}
	content := juju.SecretContent{versionKey: storeVersion, "private-key": key, "is-ca": strconv.FormatBool(c.ca)}
	secrettext.Put(content, "request", pki.EncodeRequest(c.csr))
	if c.issued() {
		secrettext.Put(content, "chain", c.Chain.PEM())
		secrettext.Put(content, "other-roots", pki.EncodeCertificates(c.OtherRoots...))
		content["received"] = c.received.UTC().Format(time.RFC3339)
		content["revoked"] = strconv.FormatBool(c.revoked)
	}
	return content, nil
}

func parseCredential(content juju.SecretContent) (*credential, error) {
	c := &credential{ca: content["is-ca"] == "true", revoked: content["revoked"] == "true"}
	var err error
	if c.Key, err = pki.ParseKey(content["private-key"]); err != nil {
		return nil, err
	}
	if c.csr, err = pki.ParseRequest(secrettext.Get(content, "request")); err != nil {
		return nil, err
	}
	chain := secrettext.Get(content, "chain")
	if chain == "" {
		return c, nil
	}
	if c.Chain, err = pki.ParseCertificates(chain); err != nil {
		return nil, err
	}
	if !pki.SameKey(c.Key.Public(), c.Chain.Leaf().PublicKey) {
		return nil, errors.New("its key and certificate do not pair")
	}
	if roots := secrettext.Get(content, "other-roots"); roots != "" {
		if c.OtherRoots, err = pki.ParseCertificates(roots); err != nil {
			return nil, err
		}
	}
	c.received, err = time.Parse(time.RFC3339, content["received"])
	return c, err
}
