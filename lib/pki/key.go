package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"strings"
	"unicode"
)

// KeyType is an algorithm and size of private key. The zero value means
// [RSA2048], the only type that every certificate provider accepts.
type KeyType string

// The key types that can be generated.
const (
	RSA2048   KeyType = "rsa-2048"
	RSA3072   KeyType = "rsa-3072"
	RSA4096   KeyType = "rsa-4096"
	ECDSAP256 KeyType = "ecdsa-p256"
)

const minRSABits = 2048

// MaxRSABits is the size of the largest RSA key that is accepted in a request, a
// chain or a pair. It is OpenSSL's limit too. The time to check a signature grows
// with the square of the size.
const MaxRSABits = 16384

// maxKeySize has room for a private key of MaxRSABits.
const maxKeySize = 10 << 10

// ParseKeyType reads a key type, ignoring case and punctuation. Empty text
// gives [RSA2048].
func ParseKeyType(s string) (KeyType, error) {
	word := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
	switch word {
	case "", "rsa", "rsa2048":
		return RSA2048, nil
	case "rsa3072":
		return RSA3072, nil
	case "rsa4096":
		return RSA4096, nil
	case "ecdsap256", "ecdsa256", "ecdsa", "ecp256", "ec256", "ec", "p256", "prime256v1", "secp256r1":
		return ECDSAP256, nil
	}
	return "", unknownKeyType(s)
}

// UnmarshalText is [ParseKeyType], so that a KeyType can be a field of a config.
func (t *KeyType) UnmarshalText(text []byte) (err error) {
	*t, err = ParseKeyType(string(text))
	return err
}

func unknownKeyType(s string) error {
	return invalidf("%s is not a key type; use %s, %s, %s or %s", quote(s), RSA2048, RSA3072, RSA4096, ECDSAP256)
}

// Generate makes a new private key of this type.
func (t KeyType) Generate() (crypto.Signer, error) {
	switch t {
	case "", RSA2048:
		return rsa.GenerateKey(rand.Reader, 2048)
	case RSA3072:
		return rsa.GenerateKey(rand.Reader, 3072)
	case RSA4096:
		return rsa.GenerateKey(rand.Reader, 4096)
	case ECDSAP256:
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	return nil, unknownKeyType(string(t))
}

// KeyTypeOf names the type of a public key. For a key that this package would
// not generate the name is in the same style, such as "ecdsa-p384"; it is
// never empty.
func KeyTypeOf(key crypto.PublicKey) KeyType {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return KeyType(fmt.Sprintf("rsa-%d", key.N.BitLen()))
	case *ecdsa.PublicKey:
		return KeyType(fmt.Sprintf("ecdsa-p%d", key.Params().BitSize))
	}
	algorithm, _, _ := strings.Cut(strings.Trim(fmt.Sprintf("%T", key), "*<>"), ".")
	return KeyType(algorithm)
}

// ParseKey reads the one private key in text: PKCS#1, PKCS#8 or SEC 1, not
// encrypted. Other blocks and text around it are ignored.
func ParseKey(text string) (crypto.Signer, error) {
	found, err := scan(text)
	if err != nil {
		return nil, err
	}
	return found.key()
}

func (bs blocks) key() (crypto.Signer, error) {
	var key crypto.Signer
	for _, b := range bs {
		if b.kind != kindKey {
			continue
		}
		if b.err != nil {
			return nil, b.err
		}
		next, err := parseKeyDER(b.der)
		if err != nil {
			return nil, err
		}
		if key != nil && !SameKey(key.Public(), next.Public()) {
			return nil, invalidf("found more than one private key; supply only the certificate's")
		}
		key = next
	}
	switch {
	case key != nil:
		return key, nil
	case bs.has(kindEncryptedKey):
		return nil, invalidf("the private key is encrypted; remove its passphrase with `openssl pkey -in FILE`")
	}
	return nil, bs.missing(kindKey)
}

// parseKeyDER tries each encoding, since labels are often edited by hand. The
// parsers' own errors are dropped: they can quote the input.
func parseKeyDER(der []byte) (crypto.Signer, error) {
	if len(der) > maxKeySize {
		return nil, invalidf("the private key is larger than the limit of rsa-%d; use a smaller one", MaxRSABits)
	}
	fields := fieldsOf(der)
	var algorithm element // of PKCS #8
	if len(fields) >= 3 && len(fieldsOf(fields[1].raw)) > 0 {
		algorithm = fieldsOf(fields[1].raw)[0]
	}
	if algorithm.is(pssID()) {
		der = fields[2].body
	}
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		if signer, ok := key.(crypto.Signer); ok {
			return signer, nil
		}
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	isSEC1 := len(fields) >= 2 && fields[1].id == idOctetString
	if isRSA := algorithm.is(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 1}); isSEC1 || algorithm.raw != nil && !isRSA {
		return nil, invalidf("the private key is not RSA, Ed25519 or ECDSA on a named NIST curve; have the certificate issued for such a key")
	}
	return nil, invalidf("the private key is damaged; check it with `openssl pkey -check`, and copy it again")
}

// EncodeKey writes key as PKCS#8 PEM, ending in a newline.
func EncodeKey(key crypto.Signer) (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", fmt.Errorf("cannot encode private key: %w", err)
	}
	return encodeBlock("PRIVATE KEY", der), nil
}

// SameKey reports whether a and b are the same public key.
func SameKey(a, b crypto.PublicKey) bool {
	key, ok := a.(interface{ Equal(crypto.PublicKey) bool })
	return ok && key.Equal(b)
}

// checkSize must come before any signature is checked with key.
func checkSize(key crypto.PublicKey) error {
	if key, ok := key.(*rsa.PublicKey); ok && key.N.BitLen() > MaxRSABits {
		return invalidf("the key is %s, which is over the limit of rsa-%d; use a smaller one", KeyTypeOf(key), MaxRSABits)
	}
	return nil
}

// checkStrength refuses keys that TLS clients do not accept.
func checkStrength(key crypto.PublicKey) error {
	weak := false
	switch key := key.(type) {
	case *rsa.PublicKey:
		weak = key.N.BitLen() < minRSABits
	case *ecdsa.PublicKey:
		weak = key.Params().BitSize < 256
	}
	if weak {
		return invalidf("the key is %s, which is too weak; use at least %s or %s", KeyTypeOf(key), RSA2048, ECDSAP256)
	}
	return checkSize(key)
}
