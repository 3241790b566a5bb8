// Package keystore turns a key and its chain into Java keystores, without
// changing files that are already right.
//
// A keystore has random salts, so encoding the same key twice gives different
// bytes, and writing those to a Kubernetes Secret restarts every pod that
// watches it. [Files] therefore opens the existing files and compares what is
// in them.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// The names of the files, which are also cert-manager's. A keystore holds the
// key and the whole chain, under the alias "certificate" in JKS and as its
// only entry in PKCS #12. A truststore holds the top of the chain, as "ca",
// and the pair's other roots, as "ca-1" and so on.
const (
	KeystoreJKS      = "keystore.jks"
	TruststoreJKS    = "truststore.jks"
	KeystorePKCS12   = "keystore.p12"
	TruststorePKCS12 = "truststore.p12"
)

const keyAlias = "certificate"

func trustAlias(i int) string {
	if i == 0 {
		return "ca"
	}
	return fmt.Sprint("ca-", i)
}

// Files returns the keystore and truststore of each format, by file name.
//
// The map existing, such as a Secret's data, may hold earlier files. Each is
// returned byte for byte unless its key, certificates or password changed or
// it no longer opens, so a renewal by the same CA keeps the truststores.
// Other entries of existing are not returned, and it is not modified.
//
// The password goes through [ParsePassword], unless there are no formats.
func Files(formats []Format, pair pki.Pair, password string, existing map[string][]byte) (map[string][]byte, error) {
	files := map[string][]byte{}
	if len(formats) == 0 {
		return files, nil
	}
	password, err := ParsePassword(password)
	if err != nil {
		return nil, err
	}
	if pair.Key == nil || len(pair.Chain) == 0 || !pki.SameKey(pair.Key.Public(), pair.Chain.Leaf().PublicKey) {
		return nil, field.Invalid("a keystore needs a certificate and its key")
	}
	identity := contents{key: pair.Key, certificates: pair.Chain}
	trust := contents{certificates: append([]*x509.Certificate{pair.Chain.Top()}, pair.OtherRoots...)}

	for _, format := range formats {
		var stores []store
		switch format {
		case JKS:
			stores = []store{{KeystoreJKS, identity, encodeJKS, decodeJKS}, {TruststoreJKS, trust, encodeJKS, decodeJKS}}
		case PKCS12:
			stores = []store{{KeystorePKCS12, identity, encodePKCS12, decodePKCS12}, {TruststorePKCS12, trust, encodePKCS12, decodePKCS12Trust}}
		default:
			return nil, unknownFormat(string(format))
		}
		for _, s := range stores {
			if files[s.name], err = s.file(existing[s.name], password); err != nil {
				return nil, fmt.Errorf("cannot make %s: %w", s.name, err)
			}
		}
	}
	return files, nil
}

// store is one file: what it should hold, and its codec.
type store struct {
	name   string
	want   contents
	encode func(c contents, password string) ([]byte, error)
	decode func(file []byte, password string) (contents, error)
}

func (s store) file(old []byte, password string) ([]byte, error) {
	if have, err := s.decode(old, password); err == nil && have.equal(s.want) {
		return bytes.Clone(old), nil
	}
	return s.encode(s.want, password)
}

// contents is the meaning of a file. A truststore has no key.
type contents struct {
	key          crypto.PrivateKey
	certificates []*x509.Certificate
}

func (c contents) equal(other contents) bool {
	if !slices.EqualFunc(c.certificates, other.certificates, (*x509.Certificate).Equal) {
		return false
	}
	if key, ok := c.key.(interface{ Equal(crypto.PrivateKey) bool }); ok {
		return key.Equal(other.key)
	}
	return c.key == nil && other.key == nil
}
