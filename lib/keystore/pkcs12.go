package keystore

import (
	"crypto/x509"
	"encoding/asn1"
	"errors"

	"software.sslmate.com/src/go-pkcs12"
)

// encodePKCS12 names its algorithms, AES-256 and HMAC-SHA-256, because the
// library's newer choices need a newer Java.
func encodePKCS12(c contents, password string) ([]byte, error) {
	if c.key == nil {
		entries := []pkcs12.TrustStoreEntry{{Cert: c.certificates[0], FriendlyName: trustAlias}}
		return pkcs12.Modern2023.EncodeTrustStoreEntries(entries, password)
	}
	return pkcs12.Modern2023.Encode(c.key, c.certificates[0], c.certificates[1:], password)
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
// hashes as often as the file says before it can tell that it is damaged.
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
	sha256 := asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}
	if !pfx.MAC.Digest.Algorithm.ID.Equal(sha256) || pfx.MAC.Iterations > maxIterations {
		return errors.New("not protected as this package would have")
	}
	return nil
}
