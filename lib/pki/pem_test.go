package pki_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func replacing(from, to string) func(string) string {
	return func(s string) string { return strings.ReplaceAll(s, from, to) }
}

func inBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

// manglings are the things that happen to PEM between a file and a secret.
func manglings() map[string]func(string) string {
	return map[string]func(string) string{
		"clean":                  func(s string) string { return s },
		"CRLF":                   replacing("\n", "\r\n"),
		"CR":                     replacing("\n", "\r"),
		"byte order mark":        func(s string) string { return "\ufeff" + s },
		"indented":               func(s string) string { return "    " + strings.ReplaceAll(s, "\n", "\n\t ") },
		"blank lines":            replacing("\n", " \n\n"),
		"literal backslash n":    replacing("\n", `\n`),
		"literal CRLF":           replacing("\n", `\r\n`),
		"escaped twice":          replacing("\n", `\\n`),
		"newlines as spaces":     replacing("\n", " "),
		"no newlines":            replacing("\n", ""),
		"no-break spaces":        replacing(" ", "\u00a0"),
		"zero-width spaces":      replacing("\n", "\u200b\n"),
		"word processor dashes":  replacing("-----", "—–"),
		"quoted in mail":         func(s string) string { return "> " + strings.ReplaceAll(s, "\n", "\n> ") },
		"single quotes":          func(s string) string { return "'" + s + "'" },
		"blocks joined":          replacing("-----\n-----", "----------"),
		"padding lost":           replacing("=", ""),
		"code fence":             func(s string) string { return "```\n" + s + "```" },
		"Bag Attributes":         replacing("-----BEGIN", "Bag Attributes\n    localKeyID: 01 00\nsubject=/CN=a-b\n-----BEGIN"),
		"base64 as from kubectl": func(s string) string { return inBase64(s) + "%\n" },
		"base64 twice":           func(s string) string { return inBase64(inBase64(s)) },
		"UTF-16":                 func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" },
		"JSON string": func(s string) string {
			quoted, _ := json.Marshal(s)
			return strings.ReplaceAll(string(quoted), "/", `\/`)
		},
	}
}

func TestPastedPEMGivesTheSameValue(t *testing.T) {
	t.Parallel()
	root := pkitest.Root(t, "root", always)
	want := root.Intermediate(t, "issuing", always).Issue(t, always, "example.com")
	request := pkitest.Request(t, want.Key, "example.com")
	for name, mangle := range manglings() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := pki.ParsePair(mangle(want.Chain[:2].PEM()), mangle(pkitest.KeyPEM(t, want.Key)), mangle(root.Chain.PEM()))
			require.NoError(t, err)
			assert.Equal(t, want.Chain.PEM(), got.Chain.PEM())
			assert.Equal(t, pkitest.KeyPEM(t, want.Key), pkitest.KeyPEM(t, got.Key))

			parsed, err := pki.ParseRequest(mangle(pki.EncodeRequest(request)))
			require.NoError(t, err)
			assert.Equal(t, request.Raw, parsed.Raw)
		})
	}
}

func TestParseKeyReadsEveryEncoding(t *testing.T) {
	t.Parallel()
	rsaKey, err := pki.RSA2048.Generate()
	require.NoError(t, err)
	ecKey := pkitest.Key(t)
	sec1, err := x509.MarshalECPrivateKey(ecKey.(*ecdsa.PrivateKey))
	require.NoError(t, err)
	pkcs1 := x509.MarshalPKCS1PrivateKey(rsaKey.(*rsa.PrivateKey))
	parameters := pkitest.Block("EC PARAMETERS", []byte{6, 8, 42, 134, 72, 206, 61, 3, 1, 7})
	rsaPEM, ecPEM := pkitest.KeyPEM(t, rsaKey), pkitest.KeyPEM(t, ecKey)

	for name, c := range map[string]struct{ text, want string }{
		"PKCS#1":                 {pkitest.Block("RSA PRIVATE KEY", pkcs1), rsaPEM},
		"PKCS#1 labelled PKCS#8": {pkitest.Block("PRIVATE KEY", pkcs1), rsaPEM},
		"PKCS#8":                 {rsaPEM, rsaPEM},
		"SEC 1 with parameters":  {parameters + pkitest.Block("EC PRIVATE KEY", sec1), ecPEM},
		"DER":                    {string(sec1), ecPEM},
		"no BEGIN line":          {inBase64(string(pkcs1)), rsaPEM},
		"the same key twice":     {ecPEM + ecPEM, ecPEM},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			key, err := pki.ParseKey(c.text)
			require.NoError(t, err)
			assert.Equal(t, c.want, pkitest.KeyPEM(t, key))
		})
	}
}

func TestParsePairTakesAnyLayout(t *testing.T) {
	t.Parallel()
	want := pkitest.Root(t, "root", always).Intermediate(t, "issuing", always).Issue(t, always, "example.com")
	leaf, issuing, root := want.Chain[:1].PEM(), want.Chain[1:2].PEM(), want.Chain[2:].PEM()
	key := pkitest.KeyPEM(t, want.Key)
	trusted := pkitest.Block("TRUSTED CERTIFICATE", slices.Concat(want.Chain.Top().Raw, []byte{0x30, 0}))
	for name, fields := range map[string][3]string{
		"root first":              {root + issuing + leaf, key, ""},
		"issuers in ca-crt":       {leaf, key, root + issuing},
		"repeats":                 {leaf + issuing + leaf, key, issuing + root},
		"a stranger in ca-crt":    {leaf + issuing, key, pkitest.Root(t, "other", always).Chain.PEM() + root},
		"one file in both fields": {key + leaf + issuing + root, key + leaf + issuing + root, " \n"},
		"one file and no key":     {leaf + issuing + root + key, "", ""},
		"OpenSSL trust settings":  {leaf + issuing, key, trusted},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := pki.ParsePair(fields[0], fields[1], fields[2])
			require.NoError(t, err)
			assert.True(t, want.Chain.Equal(got.Chain))
		})
	}
}

func TestParsePairNamesTheFieldAndTheCause(t *testing.T) {
	t.Parallel()
	root := pkitest.Root(t, "root", always)
	pair := root.Intermediate(t, "issuing", always).Issue(t, always, "example.com")
	crt, key, other := pair.Chain.PEM(), pkitest.KeyPEM(t, pair.Key), pkitest.KeyPEM(t, pkitest.Key(t))
	csr := pki.EncodeRequest(pkitest.Request(t, pair.Key, "example.com"))
	weak, err := ecdsa.GenerateKey(elliptic.P224(), rand.Reader)
	require.NoError(t, err)
	keyLines := strings.Split(key, "\n")
	legacyEncrypted := strings.Replace(key, "-----\n", "-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1)

	for name, c := range map[string]struct{ crt, key, ca, want string }{
		"encrypted PKCS#8":       {crt, pkitest.Block("ENCRYPTED PRIVATE KEY", []byte("x")), "", "tls-key: the private key is encrypted"},
		"encrypted PKCS#1":       {crt, legacyEncrypted, "", "tls-key: the private key is encrypted"},
		"another key":            {crt, other, "", `tls-key is the key of another certificate, not of "example.com"`},
		"two keys":               {crt, key + other, "", "tls-key: found more than one private key"},
		"swapped":                {key, crt, "", "tls-crt holds the private key and tls-key the certificate; swap them"},
		"leaf in ca-crt":         {root.Chain.PEM(), key, crt, "swap tls-crt and ca-crt"},
		"request as crt":         {csr, key, "", "tls-crt: found a certificate signing request, not a certificate"},
		"request as key":         {crt, csr, "", "tls-key: found a certificate signing request, not a private key"},
		"public key":             {crt, pkitest.Block("PUBLIC KEY", pair.Chain.Leaf().RawSubjectPublicKeyInfo), "", "tls-key: found a public key"},
		"certificate as key":     {crt, crt, "", "tls-key: found a certificate, not a private key"},
		"SSH key":                {crt, pkitest.Block("OPENSSH PRIVATE KEY", []byte("x")), "", "tls-key: found an OpenSSH key"},
		"PKCS#7":                 {crt + pkitest.Block("PKCS7", []byte("x")), key, "", "tls-crt: a PKCS#7 bundle is damaged"},
		"PKCS#12":                {"\x30\x03\x02\x01\x03", "", "", "put it under the secret's key pfx"},
		"key as ca":              {crt, key, key, "ca-crt: found a private key"},
		"no key":                 {crt, "", "", "tls-key: the value is empty"},
		"file name":              {"./tls.crt", key, "", "tls-crt: found no PEM block"},
		"key left out of update": {crt, "", "", "juju update-secret replaces every key"},
		"file without #file":     {"fullchain.pem", key, "", "write tls-crt#file=PATH"},
		"DER through JSON":       {string([]rune(string(pair.Chain.Leaf().Raw))), key, "", "tls-crt: found a binary file, not PEM"},
		"cut off":                {crt[:len(crt)-100], key, "", "tls-crt: a certificate is cut off"},
		"line lost":              {crt, strings.Replace(key, keyLines[2]+"\n", "", 1), "", "tls-key: the private key is damaged"},
		"stray text":             {strings.Replace(crt, "\n", "\n...", 1), key, "", "tls-crt: a certificate is damaged"},
		"intermediate left out":  {pair.Chain[:1].PEM(), key, root.Chain.PEM(), `the certificate of "issuing" is missing`},
		"weak key":               {crt, pkitest.KeyPEM(t, weak), "", "tls-key: the key is ecdsa-p224, which is too weak"},
		"huge":                   {strings.Repeat(crt, 1000), key, "", "tls-crt: the text is larger than"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := pki.ParsePair(c.crt, c.key, c.ca)
			require.ErrorIs(t, err, errors.NotValid)
			assert.Contains(t, err.Error(), c.want)
			assert.NotContains(t, err.Error(), keyLines[1][40:])
		})
	}
}

func TestKeyTypes(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]pki.KeyType{
		"": pki.RSA2048, "\tRSA 3072\r\n": pki.RSA3072, `"rsa_4096"`: pki.RSA4096, "ECDSA-P-256": pki.ECDSAP256, "prime256v1": pki.ECDSAP256,
	} {
		got, err := pki.ParseKeyType(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	_, err := pki.ParseKeyType("rsa-1024")
	require.ErrorContains(t, err, `"rsa-1024" is not a key type; use rsa-2048`)

	for given, want := range map[pki.KeyType]pki.KeyType{"": pki.RSA2048, pki.ECDSAP256: pki.ECDSAP256} {
		key, err := given.Generate()
		require.NoError(t, err)
		assert.Equal(t, want, pki.KeyTypeOf(key.Public()))
	}
}

func FuzzParsePair(f *testing.F) {
	pair := pkitest.Root(f, "root", always).Issue(f, always, "example.com")
	for _, mangle := range manglings() {
		f.Add(mangle(pair.Chain.PEM()), mangle(pkitest.KeyPEM(f, pair.Key)), "")
	}
	f.Fuzz(func(t *testing.T, crt, key, ca string) {
		got, err := pki.ParsePair(crt, key, ca)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			return
		}
		require.True(t, pki.SameKey(got.Key.Public(), got.Chain.Leaf().PublicKey))
		again, err := pki.ParsePair(got.Chain.PEM(), pkitest.KeyPEM(t, got.Key), "")
		require.NoError(t, err)
		require.True(t, got.Chain.Equal(again.Chain))
	})
}

func FuzzParseRequest(f *testing.F) {
	request := pkitest.Request(f, pkitest.Key(f), "example.com", "192.0.2.1")
	f.Add(string(request.Raw))
	for _, mangle := range manglings() {
		f.Add(mangle(pki.EncodeRequest(request)))
	}
	ca := pkitest.Root(f, "root", always)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := pki.ParseRequest(text)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			return
		}
		chain, err := ca.Pair.Sign(got, aDay())
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			return
		}
		require.True(t, pki.RequestNames(got).IsEmpty() || pki.RequestNames(got).Equal(pki.CertificateNames(chain.Leaf())))
	})
}
