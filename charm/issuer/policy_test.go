package issuer_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// cert-manager copies the subject and the names byte for byte, and OpenSSL
// reads encodings that crypto/x509 passes over.
func TestANameThatThePolicyCannotReadIsRefused(t *testing.T) {
	t.Parallel()
	der := func(value any) []byte {
		encoded, err := asn1.Marshal(value)
		require.NoError(t, err)
		return encoded
	}
	const universalString = 28
	wide := asn1.RawValue{Tag: universalString, Bytes: []byte{0, 0, 0, 'z', 0, 0, 0, '.', 0, 0, 0, 'z'}}
	constructed := asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: 2, IsCompound: true, Bytes: der([]byte("z.test"))}
	for name, template := range map[string]x509.CertificateRequest{
		"a DNS name in pieces":    {ExtraExtensions: []pkix.Extension{{Id: []int{2, 5, 29, 17}, Value: der([]asn1.RawValue{constructed})}}},
		"a common name in UTF-32": {RawSubject: der(pkix.RDNSequence{{{Type: []int{2, 5, 4, 3}, Value: wide}}})},
	} {
		b := newBridged(t, 1)
		b.configure(jujutest.Config{"allowed-domains": "a.test"})
		b.reply = saying()
		r := asRequest(pkitest.RequestFrom(t, pkitest.Key(t), template), nil)
		b.app.ask(r)
		assert.Empty(t, b.created, name)
		assert.NotNil(t, b.app.answer(r).Denial, name)
	}
}

func TestALeadingDotMeansTheSameInAnyKindOfList(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	app := w.requirer("app")
	for _, list := range []string{"a.test\t.b.test", `[".b.test", "a.test"]`, "[.b.test]", "'a.test', '.b.test'", "- a.test\r\n- .b.test\r\n"} {
		w.configure(jujutest.Config{"allowed-domains": list})
		below, itself := w.request("x.b.test"), w.request("b.test")
		app.ask(below, itself)
		assert.NotNil(t, app.answer(below).Chain, "%q: %s", list, w.status())
		assert.NotNil(t, app.answer(itself).Denial, list)
	}
}
