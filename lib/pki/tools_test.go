package pki_test

import (
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// A workshop is a folder in which the real openssl makes files.
type workshop struct {
	*testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop {
	w := workshop{t, t.TempDir()}
	w.write("empty.cnf", "")
	w.write("rsa.key", pkitest.KeyPEM(t, pkitest.RSAKey(t, 0)))
	return w
}

func (w workshop) write(name, text string) {
	require.NoError(w, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

func (w workshop) read(names ...string) (text string) {
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(w.dir, name))
		require.NoError(w, err)
		text += string(data)
	}
	return text
}

func (w workshop) openssl(args string) string {
	w.Helper()
	command := exec.CommandContext(w.Context(), tooltest.Find(w, "openssl", "install OpenSSL"), strings.Fields(args)...)
	command.Dir = w.dir
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(w, err, "openssl %s: %s", args, &complaints)
	return string(output)
}

const (
	p256      = " -newkey ec -pkeyopt ec_paramgen_curve:P-256"
	brainpool = " -newkey ec -pkeyopt ec_paramgen_curve:brainpoolP256r1"
)

// chain makes root, ca and leaf, each with its own options, and returns a time
// at which they are valid.
func (w workshop) chain(root, ca, leaf string) time.Time {
	const req, isCA = "req -config empty.cnf -x509 -nodes -days 30 ", " -addext basicConstraints=critical,CA:TRUE "
	w.openssl(req + "-subj /CN=root -keyout root.key -out root.crt" + isCA + root)
	w.openssl(req + "-subj /CN=ca -keyout ca.key -out ca.crt -CA root.crt -CAkey root.key" + isCA + ca)
	w.openssl(req + "-subj /CN=leaf -keyout leaf.key -out leaf.crt -CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:shop.example " + leaf)
	return w.certificate("leaf.crt").NotBefore.Add(day)
}

func (w workshop) certificate(name string) *x509.Certificate {
	certs, err := pki.ParseCertificates(w.read(name))
	require.NoError(w, err)
	return certs[0]
}

func TestChainsThatOpenSSLMakesAreServedWholeAndCanSign(t *testing.T) {
	t.Parallel()
	const rsa, pss = " -key rsa.key", " -newkey rsa-pss -pkeyopt rsa_keygen_bits:2048"
	for name, c := range map[string]struct{ root, ca, leaf, note, cannotSign string }{
		"the longest salt":   {p256, rsa, p256 + " -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:max", "", ""},
		"a PSS key":          {p256, pss, p256, "", ""},
		"a confined PSS key": {p256, pss + " -pkeyopt rsa_pss_keygen_md:sha384 -pkeyopt rsa_pss_keygen_mgf1_md:sha384", p256 + " -sha384", "", ""},
		"a negative serial":  {p256 + " -set_serial -4242", p256 + " -set_serial -1", p256, `clients written in Go refuse "ca"`, ""},
		"SHA-3":              {p256, rsa, p256 + " -sha3-256", `the signature on "leaf" is of a kind that was not checked`, ""},
		"a brainpool root":   {brainpool, p256, p256, `the signature on "ca" is of a kind that was not checked`, ""},
		"an Ed448 issuer":    {p256, " -newkey ed448", p256, "was not checked", "is not RSA, Ed25519 or ECDSA"},
		"an Ed25519 leaf":    {p256, p256, " -newkey ed25519", "browsers refuse Ed25519", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			now := w.chain(c.root, c.ca, c.leaf)
			pair, err := pki.Criteria{Purpose: pki.ForServer, Now: now}.ParseSecret(map[string]string{
				"tls-crt": w.read("root.crt", "leaf.crt", "ca.crt"), "tls-key": w.read("leaf.key")})
			require.NoError(t, err)
			assert.Equal(t, w.read("leaf.crt", "ca.crt", "root.crt"), pair.Chain.PEM())
			assertSays(t, c.note, pair.Notes)

			ca, err := pki.Criteria{Purpose: pki.ForSigning, Now: now}.ParseSecret(map[string]string{
				"tls-crt": w.read("ca.crt"), "tls-key": w.read("ca.key"), "ca-crt": w.read("root.crt")})
			if c.cannotSign != "" {
				require.ErrorContains(t, err, c.cannotSign)
				return
			}
			require.NoError(t, err)
			chain, err := ca.Sign(pkitest.Request(t, pkitest.Key(t), "a.test"), pki.Terms{NotBefore: now, NotAfter: now.Add(day)})
			require.NoError(t, err)
			assert.Empty(t, pkitest.Verify(t, chain.PEM(), w.certificate("root.crt"), now))
		})
	}
}

func TestALeafThatNoGatewayCanLoadIsRefusedForWhatItIs(t *testing.T) {
	t.Parallel()
	for want, leaf := range map[string]string{
		`gateways cannot load "leaf" (negative serial number)`: p256 + " -set_serial -1",
		`"leaf" has an RSA-PSS key`:                            " -newkey rsa-pss -pkeyopt rsa_keygen_bits:2048",
		"is not RSA, Ed25519 or ECDSA on a named NIST curve":   brainpool,
	} {
		w := newWorkshop(t)
		now := w.chain(p256, p256, leaf)
		_, err := pki.Criteria{Purpose: pki.ForServer, Now: now}.ParseSecret(map[string]string{"tls-crt": w.read("leaf.crt", "ca.crt", "leaf.key")})
		require.ErrorIs(t, err, errors.NotValid)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnIssuerRenewedUnderALeafThatPinsItsSerialIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	now := w.chain(p256, p256, p256+" -addext authorityKeyIdentifier=issuer:always")
	server := pki.Criteria{Purpose: pki.ForServer, Now: now}
	w.openssl("req -config empty.cnf -x509 -days 60 -subj /CN=ca -key ca.key -CA root.crt -CAkey root.key -addext basicConstraints=CA:TRUE -out renewed.crt")
	require.NotEmpty(t, pkitest.Verify(t, w.read("leaf.crt", "renewed.crt"), w.certificate("root.crt"), now))

	_, err := server.ParseSecret(map[string]string{"tls-crt": w.read("leaf.crt", "renewed.crt", "leaf.key")})
	require.ErrorContains(t, err, `"leaf" names another certificate of "ca"`)
	pair, err := server.ParseSecret(map[string]string{"tls-crt": w.read("leaf.crt", "renewed.crt", "ca.crt", "leaf.key")})
	require.NoError(t, err)
	assert.Equal(t, w.read("leaf.crt", "ca.crt"), pair.Chain.PEM())
}

func TestContainersThatOpenSSLMakesAreRead(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	server := pki.Criteria{Purpose: pki.ForServer, Now: w.chain(p256+" -set_serial -4242", p256, p256)}
	whole, key := w.read("leaf.crt", "ca.crt", "root.crt"), w.read("leaf.key")
	w.write("whole.crt", whole)
	w.write("issuers.crt", w.read("ca.crt", "root.crt"))
	const export = "pkcs12 -export -inkey leaf.key -in whole.crt "
	pfx := w.openssl(export + "-name shop -passout pass:sésame")
	w.openssl("cms -sign -stream -nodetach -in leaf.crt -signer leaf.crt -inkey leaf.key -certfile issuers.crt -outform der -out streamed.p7b")
	streamed := w.read("streamed.p7b")
	require.Equal(t, "\x30\x80", streamed[:2], "an indefinite length")

	for name, secret := range map[string]map[string]string{
		"p7b":                    {"tls-crt": w.openssl("crl2pkcs7 -nocrl -certfile whole.crt"), "tls-key": key},
		"binary p7b":             {"tls-crt": w.openssl("crl2pkcs7 -nocrl -certfile whole.crt -outform der"), "tls-key": key},
		"binary p7b of issuers":  {"tls-crt": w.read("leaf.crt"), "ca-crt": w.openssl("crl2pkcs7 -nocrl -certfile issuers.crt -outform der"), "tls-key": key},
		"BER":                    {"tls-crt": streamed, "tls-key": w.openssl("pkey -in leaf.key -outform der")},
		"issuers beside the key": {"tls-crt": w.read("leaf.crt"), "tls-key": key + w.read("issuers.crt")},
		"pfx":                    {"pfx": pfx, "password": "sésame"},
		"pfx in base64":          {"pfx": inBase64(pfx) + "\n", "password": "sésame\r\n"},
		"pfx as Windows makes":   {"pfx": w.openssl(export + "-keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1 -passout pass:x"), "password": "x"},
		"pfx with no password":   {"pfx": w.openssl(export + "-passout pass:")},
		"pfx with ca-crt":        {"pfx": w.openssl("pkcs12 -export -inkey leaf.key -in leaf.crt -passout pass:"), "ca-crt": w.read("issuers.crt")},
	} {
		pair, err := server.ParseSecret(secret)
		require.NoError(t, err, name)
		assert.Equal(t, whole, pair.Chain.PEM(), name)
		assert.Equal(t, key, pkitest.KeyPEM(t, pair.Key), name)
		assert.Empty(t, pair.Notes, name)
	}

	slow := w.openssl(export + "-iter 65536 -passout pass:")
	for want, secret := range map[string]map[string]string{
		"pfx: the keystore has a password; add it": {"pfx": pfx},
		"pfx: the password does not open":          {"pfx": pfx, "password": "hunter2"},
		"pfx: the keystore holds no private key":   {"pfx": w.openssl("pkcs12 -export -nokeys -in leaf.crt -passout pass:")},
		"or a damaged one":                         {"pfx": pfx[:len(pfx)-9], "password": "sésame"},
		"pfx: found no PKCS#12 keystore":           {"pfx": "", "password": "x"},
		"write pfx#file=PATH":                      {"pfx": "shop.pfx"},
		"supply PEM as tls-crt":                    {"pfx": whole},
		"put it under the secret's key pfx":        {"tls-crt": pfx},
		"rounds of hashing":                        {"pfx": strings.ReplaceAll(slow, "\x02\x03\x01\x00\x00", "\x02\x03\x7f\x00\x00")},
		"has the keys cert, key; it needs":         {"cert": whole, "key": key},
	} {
		_, err := server.ParseSecret(secret)
		require.ErrorIs(t, err, errors.NotValid, want)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestRequestsThatOpenSSLMakesAreSignedForTheirHost(t *testing.T) {
	t.Parallel()
	w, root := newWorkshop(t), newRoot(t)
	for options, want := range map[string]string{
		"/CN=Shop.Example -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:max": "shop.example",
		"/CN=*.shop.example": "*.shop.example",
		"/CN=192.0.2.1":      "192.0.2.1",
		"/CN=localhost":      "localhost",
		"/CN=shop.example -addext subjectAltName=DNS:other.example": "other.example",
		"/CN=shop.example -addext extendedKeyUsage=clientAuth":      "",
		"/CN=ops@shop.example": "",
		"/O=Example":           "",
	} {
		request, err := pki.ParseRequest(w.openssl("req -config empty.cnf -new -key rsa.key -subj " + options))
		require.NoError(t, err)
		chain, err := root.Sign(request, aDay())
		require.NoError(t, err, options)
		assert.Equal(t, want, pki.CertificateNames(chain.Leaf()).String(), options)
	}
}

func TestASubjectIsEncodedAsOpenSSLEncodesIt(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	for text, want := range map[string]string{
		"O=Example,OU=Platform,OU=Web": "O=Example, OU=Platform, OU=Web, CN=a.test",
		"OU=Web,OU=Platform,O=Example": "OU=Web, OU=Platform, O=Example, CN=a.test",
		"/DC=com/DC=example/OU=Web":    "DC=com, DC=example, OU=Web, CN=a.test",
		// Any other order would make every deployment request a new certificate.
		"O=Example,EMAIL=a@a.test,C=DE": "C=DE, O=Example, CN=a.test, emailAddress=a@a.test",
	} {
		subject, err := pki.ParseSubject(text)
		require.NoError(t, err)
		subject.CommonName = "a.test"
		der, err := pki.EncodeSubject(subject)
		require.NoError(t, err)
		w.write("request", pki.EncodeRequest(pkitest.RequestFrom(t, pkitest.Key(t), x509.CertificateRequest{RawSubject: der})))
		assert.Equal(t, "subject="+want+"\n", w.openssl("req -config empty.cnf -in request -noout -subject -nameopt sep_comma_plus_space,sname"))
	}
	_, err := pki.ParseSubject(strings.Repeat("OU=Web,", 1000))
	require.ErrorContains(t, err, "longer than 4096 bytes")
}
