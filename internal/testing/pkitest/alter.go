package pkitest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Body is the signed part of a certificate.
type Body struct {
	Version                        int `asn1:"optional,explicit,default:0,tag:0"`
	Serial                         *big.Int
	Algorithm                      pkix.AlgorithmIdentifier
	Issuer, Validity, Subject, Key asn1.RawValue
	Extensions                     []pkix.Extension `asn1:"omitempty,optional,explicit,tag:3"`
}

// An Edit changes a certificate in a way that crypto/x509 cannot.
type Edit func(t T, body *Body)

var pss = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 10}

// longestSalt is the most that fits beside SHA-256 in a key of 2048 bits.
const longestSalt = 222

// NegativeSerial is what `openssl req -set_serial -4242` makes.
func NegativeSerial(_ T, body *Body) { body.Serial = big.NewInt(-4242) }

// LongSalt is what `-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:max`
// makes. The issuer must have an [RSAKey].
func LongSalt(t T, body *Body) {
	sha256ID := pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}, Parameters: asn1.NullRawValue}
	mask := pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 8}, Parameters: raw(t, sha256ID)}
	body.Algorithm = pkix.AlgorithmIdentifier{Algorithm: pss, Parameters: raw(t, struct {
		Hash pkix.AlgorithmIdentifier `asn1:"explicit,tag:0"`
		Mask pkix.AlgorithmIdentifier `asn1:"explicit,tag:1"`
		Salt int                      `asn1:"explicit,tag:2"`
	}{sha256ID, mask, longestSalt})}
}

// PSSKey makes an RSA key one that `openssl genpkey -algorithm RSA-PSS` would.
func PSSKey(t T, body *Body) {
	var key struct {
		Algorithm pkix.AlgorithmIdentifier
		Bits      asn1.BitString
	}
	_, err := asn1.Unmarshal(body.Key.FullBytes, &key)
	require.NoError(t, err)
	key.Algorithm = pkix.AlgorithmIdentifier{Algorithm: pss}
	body.Key = raw(t, key)
}

// Alter edits cert and signs it again with issuer, which must have signed it
// with SHA-256 or Ed25519.
func Alter(t T, cert *x509.Certificate, issuer crypto.Signer, edits ...Edit) *x509.Certificate {
	t.Helper()
	var body Body
	_, err := asn1.Unmarshal(cert.RawTBSCertificate, &body)
	require.NoError(t, err)
	for _, edit := range edits {
		edit(t, &body)
	}
	signed := raw(t, body)
	digest := sha256.Sum256(signed.FullBytes)
	message, options := signed.FullBytes, crypto.SignerOpts(crypto.Hash(0))
	switch issuer.(type) {
	case *rsa.PrivateKey, *ecdsa.PrivateKey:
		message, options = digest[:], crypto.SHA256
	}
	if body.Algorithm.Algorithm.Equal(pss) {
		options = &rsa.PSSOptions{Hash: crypto.SHA256, SaltLength: longestSalt}
	}
	signature, err := issuer.Sign(rand.Reader, message, options)
	require.NoError(t, err)
	whole := raw(t, []any{signed, body.Algorithm, asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}})
	certs, err := pki.ParseCertificates(Block("CERTIFICATE", whole.FullBytes))
	require.NoError(t, err)
	return certs[0]
}

var rsaKeys = [...]func() (crypto.Signer, error){
	sync.OnceValues(pki.RSA2048.Generate), sync.OnceValues(pki.RSA2048.Generate), sync.OnceValues(pki.RSA2048.Generate),
}

// RSAKey returns one of three keys, by i, that all tests share: they are slow to make.
func RSAKey(t T, i int) crypto.Signer {
	t.Helper()
	key, err := rsaKeys[i]()
	require.NoError(t, err)
	return key
}

// HugeKey returns an RSA public key of any size. No private key belongs to it.
func HugeKey(bits int) *rsa.PublicKey {
	n := new(big.Int).Lsh(big.NewInt(1), uint(bits-1))
	return &rsa.PublicKey{N: n.SetBit(n, 0, 1), E: 65537}
}

// PKCS7 returns the DER of a .p7b file.
func PKCS7(t T, certs ...*x509.Certificate) []byte {
	t.Helper()
	tagged := asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true}
	list, empty := tagged, asn1.RawValue{Tag: asn1.TagSet, IsCompound: true}
	for _, cert := range certs {
		list.Bytes = append(list.Bytes, cert.Raw...)
	}
	tagged.Bytes = raw(t, []any{1, empty, []any{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}}, list, empty}).FullBytes
	return raw(t, []any{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}, tagged}).FullBytes
}

// Block writes one PEM block.
func Block(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func raw(t T, value any) asn1.RawValue {
	der, err := asn1.Marshal(value)
	require.NoError(t, err)
	return asn1.RawValue{FullBytes: der}
}
