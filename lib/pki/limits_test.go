package pki_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestNoSecretTakesMuchMemory(t *testing.T) {
	if !tooltest.UnderMemoryCap(t, 384<<20) {
		return
	}
	const mebibyte = 1 << 20
	fill := func(text string) string { return strings.Repeat(text, (mebibyte-8)/len(text)) }
	root, key := pkitest.Root(t, "root", always), pkitest.Key(t)
	leaf := func() string {
		return root.Certify(t, x509.Certificate{DNSNames: []string{"a.test"}}, key.Public(), always)[:1].PEM()
	}
	leaves, namesakes := "", leaf()
	for range 300 {
		leaves += leaf()
	}
	for range 15 {
		namesakes += root.Certify(t, pkitest.CATemplate("root"), pkitest.HugeKey(pki.MaxRSABits), always)[:1].PEM()
	}
	for name, c := range map[string]struct{ text, want string }{
		"too large":          {strings.Repeat("x", 15*mebibyte), "larger than 1024 KiB"},
		"empty blocks":       {fill("-BEGIN"), "not a certificate"},
		"empty elements":     {"\x30\x83\x0f\xff\xf8" + fill("\x30\x00"), "not PEM"},
		"unending nesting":   {fill("\x30\x80"), "not PEM"},
		"many leaves":        {leaves, "too many certificates"},
		"many large issuers": {namesakes, "too many certificates"},
	} {
		_, err := pki.Criteria{Purpose: pki.ForServer, Now: start()}.ParseSecret(map[string]string{"tls-crt": c.text, "tls-key": pkitest.KeyPEM(t, key)})
		require.ErrorIs(t, err, errors.NotValid, name)
		assert.ErrorContains(t, err, c.want, name)
		_, err = pki.Criteria{}.ParseSecret(map[string]string{"pfx": c.text})
		require.ErrorIs(t, err, errors.NotValid, name)
	}
}

// slowKeystore returns a PKCS #12 file with no password. The key is inside its
// encrypted contents, and asks for more hashing than a hook could wait for.
func slowKeystore(t *testing.T) string {
	der := func(value any) []byte {
		encoded, err := asn1.Marshal(value)
		require.NoError(t, err)
		return encoded
	}
	tagged := func(tag byte, parts ...[]byte) []byte {
		return append([]byte{tag}, der(slices.Concat(parts...))[1:]...)
	}
	sequence := func(parts ...[]byte) []byte { return tagged(0x30, parts...) }
	pkcs := func(arcs ...int) []byte { return der(append(asn1.ObjectIdentifier{1, 2, 840, 113549, 1}, arcs...)) }
	typed := func(id, value []byte) []byte { return sequence(id, tagged(0xa0, value)) }
	zeros := make([]byte, aes.BlockSize)
	pbes2 := func(rounds int) []byte {
		aes128 := der(asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 1, 2})
		return sequence(pkcs(5, 13), sequence(sequence(pkcs(5, 12), sequence(der(zeros), der(rounds))), sequence(aes128, der(zeros))))
	}

	bags := sequence(typed(pkcs(12, 10, 1, 2), sequence(pbes2(math.MaxInt32), der(zeros))))
	padding := aes.BlockSize - len(bags)%aes.BlockSize
	bags = append(bags, bytes.Repeat([]byte{byte(padding)}, padding)...)
	key, err := pbkdf2.Key(sha1.New, "", zeros, 1, aes.BlockSize)
	require.NoError(t, err)
	aes128, err := aes.NewCipher(key)
	require.NoError(t, err)
	cipher.NewCBCEncrypter(aes128, zeros).CryptBlocks(bags, bags)

	data, encryptedData := pkcs(7, 1), pkcs(7, 6)
	contents := typed(encryptedData, sequence(der(0), sequence(data, pbes2(1), tagged(0x80, bags))))
	return string(sequence(der(3), typed(data, der(sequence(contents)))))
}

// The test has a process of its own, whose end stops the hashing.
func TestAKeystoreThatHidesItsRoundsIsGivenUp(t *testing.T) {
	if !tooltest.UnderMemoryCap(t, 384<<20) {
		return
	}
	_, err := pki.Criteria{}.ParseSecret(map[string]string{"pfx": slowKeystore(t)})
	require.ErrorIs(t, err, errors.NotValid)
	assert.ErrorContains(t, err, "pfx: the keystore takes more than 5s to open; convert it")
}
