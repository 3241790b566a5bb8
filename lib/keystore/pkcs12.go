package keystore

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"math/rand/v2"
	"slices"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// encodePKCS12 names its algorithms, AES-256 and HMAC-SHA-256, because the
// library's newer choices need a newer Java.
func encodePKCS12(c contents, password string) ([]byte, error) {
	encoder := pkcs12.Modern2023
	if slices.ContainsFunc(c.certificates, unparsable) {
		// The decoder will refuse this file, so the only way to keep it from
		// changing in every hook is to encode it the same way each time.
		seed := []byte(pki.EncodeCertificates(c.certificates...))
		key, _ := x509.MarshalPKCS8PrivateKey(c.key) // a truststore has none
		encoder = encoder.WithRand(rand.NewChaCha8(sha256.Sum256(append(seed, key...))))
	}
	if c.key != nil {
		return encoder.Encode(c.key, c.certificates[0], c.certificates[1:], password)
	}
	var entries []pkcs12.TrustStoreEntry
	for i, cert := range c.certificates {
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: cert, FriendlyName: trustAlias(i)})
	}
	return encoder.EncodeTrustStoreEntries(entries, password)
}

func unparsable(cert *x509.Certificate) bool {
	_, err := x509.ParseCertificate(cert.Raw)
	return err != nil
}

func decodePKCS12(file []byte, password string) (contents, error) {
	if err := checkIterations(file); err != nil {
		return contents{}, err
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(file, password)
	return contents{key: key, certificates: append([]*x509.Certificate{leaf}, issuers...)}, err
}

func decodePKCS12Trust(file []byte, password string) (contents, error) {
	if err := checkIterations(file); err != nil {
		return contents{}, err
	}
	certificates, err := pkcs12.DecodeTrustStore(file, password)
	return contents{certificates: certificates}, err
}

// maxIterations is ten times what keytool uses.
const maxIterations = 100_000

// checkIterations refuses a file that would hold the hook up: the decoder
// hashes as often as the file says before it can tell that it is damaged. The
// MAC's count is enough, since only a file made with the password gets past the MAC.
func checkIterations(file []byte) error {
	var pfx struct {
		Version  int
		Contents asn1.RawValue
		MAC      struct {
			Digest struct {
				Algorithm struct{ ID asn1.ObjectIdentifier }
				Value     []byte
			}
			Salt       []byte
			Iterations int `asn1:"optional,default:1"`
		}
	}
	if _, err := asn1.Unmarshal(file, &pfx); err != nil {
		return err
	}
	sha256ID := asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}
	if !pfx.MAC.Digest.Algorithm.ID.Equal(sha256ID) || pfx.MAC.Iterations > maxIterations {
		return errors.New("not protected as this package would have")
	}
	return nil
}
