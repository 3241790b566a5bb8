package keystore

import (
	"bytes"
	"crypto/sha1"
	"crypto/x509"
	"errors"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
)

func encodeJKS(c contents, password string) ([]byte, error) {
	ks := jks.New()
	if err := addJKSEntry(ks, c, password); err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err := ks.Store(&file, []byte(password))
	return file.Bytes(), err
}

func addJKSEntry(ks jks.KeyStore, c contents, password string) error {
	created := c.certificates[0].NotBefore
	var chain []jks.Certificate
	for _, cert := range c.certificates {
		chain = append(chain, jks.Certificate{Type: "X.509", Content: cert.Raw})
	}
	if c.key == nil {
		return ks.SetTrustedCertificateEntry(trustAlias, jks.TrustedCertificateEntry{CreationTime: created, Certificate: chain[0]})
	}
	key, err := x509.MarshalPKCS8PrivateKey(c.key)
	if err != nil {
		return err
	}
	return ks.SetPrivateKeyEntry(keyAlias, jks.PrivateKeyEntry{CreationTime: created, PrivateKey: key, CertificateChain: chain}, []byte(password))
}

func decodeJKS(file []byte, password string) (contents, error) {
	if !jksIntact(file, password) {
		return contents{}, errors.New("damaged, or under another password")
	}
	ks := jks.New()
	if err := ks.Load(bytes.NewReader(file), []byte(password)); err != nil {
		return contents{}, err
	}
	if len(ks.Aliases()) != 1 {
		return contents{}, errors.New("not exactly one entry")
	}
	if trusted, err := ks.GetTrustedCertificateEntry(trustAlias); err == nil {
		cert, err := x509.ParseCertificate(trusted.Certificate.Content)
		return contents{certificates: []*x509.Certificate{cert}}, err
	}
	entry, err := ks.GetPrivateKeyEntry(keyAlias, []byte(password))
	if err != nil {
		return contents{}, err
	}
	var c contents
	for _, raw := range entry.CertificateChain {
		cert, err := x509.ParseCertificate(raw.Content)
		if err != nil {
			return contents{}, err
		}
		c.certificates = append(c.certificates, cert)
	}
	c.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	return c, err
}

// jksIntact checks the digest that ends a JKS file. The decoder checks it
// last, after allocating whatever lengths a damaged file declares.
func jksIntact(file []byte, password string) bool {
	end := len(file) - sha1.Size
	if end < 0 {
		return false
	}
	digest := sha1.New()
	for _, c := range []byte(password) {
		digest.Write([]byte{0, c})
	}
	digest.Write([]byte("Mighty Aphrodite")) // part of the format
	digest.Write(file[:end])
	return bytes.Equal(digest.Sum(nil), file[end:])
}
