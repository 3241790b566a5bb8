package keystore

import (
	"bytes"
	"crypto/sha1"
	"crypto/x509"
	"errors"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
)

func encodeJKS(c contents, password string) ([]byte, error) {
	ks := jks.New(jks.WithOrderedAliases())
	if err := addJKSEntries(ks, c, password); err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err := ks.Store(&file, []byte(password))
	return file.Bytes(), err
}

func addJKSEntries(ks jks.KeyStore, c contents, password string) error {
	created := c.certificates[0].NotBefore
	var chain []jks.Certificate
	for _, cert := range c.certificates {
		chain = append(chain, jks.Certificate{Type: "X.509", Content: cert.Raw})
	}
	if c.key == nil {
		var err error
		for i, cert := range chain {
			err = errors.Join(err, ks.SetTrustedCertificateEntry(trustAlias(i), jks.TrustedCertificateEntry{CreationTime: created, Certificate: cert}))
		}
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(c.key)
	if err != nil {
		return err
	}
	return ks.SetPrivateKeyEntry(keyAlias, jks.PrivateKeyEntry{CreationTime: created, PrivateKey: key, CertificateChain: chain}, []byte(password))
}

// decodeJKS leaves the certificates unparsed: only their bytes are compared.
func decodeJKS(file []byte, password string) (contents, error) {
	if !jksIntact(file, password) {
		return contents{}, errors.New("damaged, or under another password")
	}
	ks := jks.New()
	if err := ks.Load(bytes.NewReader(file), []byte(password)); err != nil {
		return contents{}, err
	}
	var c contents
	if len(ks.Aliases()) != 1 || !ks.IsPrivateKeyEntry(keyAlias) {
		for i := range ks.Aliases() {
			trusted, err := ks.GetTrustedCertificateEntry(trustAlias(i))
			if err != nil {
				return contents{}, err
			}
			c.certificates = append(c.certificates, &x509.Certificate{Raw: trusted.Certificate.Content})
		}
		return c, nil
	}
	entry, err := ks.GetPrivateKeyEntry(keyAlias, []byte(password))
	if err != nil {
		return contents{}, err
	}
	for _, cert := range entry.CertificateChain {
		c.certificates = append(c.certificates, &x509.Certificate{Raw: cert.Content})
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
