package pki_test

import (
	"crypto/x509"
	"slices"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestBundlesAsRealCAsMakeThem(t *testing.T) {
	t.Parallel()
	key := pkitest.Key(t)
	working := pkitest.Root(t, "root", always).Intermediate(t, "issuing", always).Issue(t, always, "a.test").Chain
	server := pki.Criteria{Purpose: pki.ForServer, Now: start(), Working: working}
	for _, b := range pkitest.Bundles(t, x509.Certificate{DNSNames: []string{"a.test"}}, key.Public(), start()) {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			pair, err := server.ParseSecret(map[string]string{"tls-crt": b.Crt, "ca-crt": b.CA, "tls-key": pkitest.KeyPEM(t, key)})
			if b.Chain == nil {
				require.ErrorIs(t, err, errors.NotValid)
				assert.ErrorContains(t, err, b.Says)
				assert.NotEmpty(t, pkitest.Verify(t, b.Crt, b.Root, start()))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, b.Chain.PEM(), pair.Chain.PEM())
			assert.Equal(t, pki.EncodeCertificates(b.Trusted...), pki.EncodeCertificates(pair.Authorities()...))
			assertSays(t, b.Says, pair.Notes)
			assert.Empty(t, pkitest.Verify(t, pair.Chain.PEM(), b.Root, start()))
		})
	}
}

func TestOnlyACrossSignedRootIsCutOff(t *testing.T) {
	t.Parallel()
	lapsed := pkitest.From(start().Add(-9*day), day)
	root := pkitest.Root(t, "root", always)
	under := func(template x509.Certificate) pki.Chain {
		key := pkitest.Key(t)
		upper := pkitest.CA{Pair: pki.Pair{Key: key, Chain: root.Certify(t, template, key.Public(), lapsed)}}
		return upper.Intermediate(t, "lower", always).Issue(t, always, "a.test").Chain
	}
	limited := pkitest.CATemplate("sub root")
	limited.MaxPathLen = 1
	for name, chain := range map[string]pki.Chain{
		"the leaf's own issuer":     root.Intermediate(t, "sub root", lapsed).Issue(t, always, "a.test").Chain[:2],
		"one under a valid root":    under(pkitest.CATemplate("sub root")),
		"one with a path length":    under(limited)[:3],
		"an upper intermediate":     under(pkitest.CATemplate("Policy CA"))[:3],
		"one with root in a word":   under(pkitest.CATemplate("Grassroots CA"))[:3],
		"a root that is its own CA": pkitest.Root(t, "root", lapsed).Intermediate(t, "issuing", always).Issue(t, always, "a.test").Chain,
	} {
		pair, err := pki.Criteria{Purpose: pki.ForServer, Now: start()}.Assemble(chain.Leaf().PublicKey, chain, nil)
		require.NoError(t, err, name)
		_, notAfter := pair.Chain.Validity()
		assert.Equal(t, lapsed.NotAfter, notAfter, name)
	}
}

func TestACrossSignedRootIsKnownByItsNameOrFromTheTrustStore(t *testing.T) {
	t.Parallel()
	older := pkitest.Root(t, "older", always)
	for name, inStore := range map[string]bool{"Example Root CA": false, "ExampleRootCA2": false, "EXAMPLE_ROOT": false, "Example Authority": true} {
		root := pkitest.Root(t, name, always)
		short := root.Intermediate(t, "issuing", always).Issue(t, always, "a.test").Chain[:2:2]
		crossed := func(valid pkitest.Validity) pki.Chain {
			return append(short, older.Certify(t, pkitest.CATemplate(name), root.Key.Public(), valid)[0])
		}
		server := pki.Criteria{Purpose: pki.ForServer, Now: start(), Working: crossed(always)}
		if inStore {
			server.TrustStore = root.Pool()
		}
		for _, given := range []pki.Chain{short, crossed(pkitest.From(start().Add(-9*day), day))} {
			pair, err := server.Assemble(short[0].PublicKey, given, nil)
			require.NoError(t, err, name)
			assert.True(t, pair.Chain.Equal(short), name)
		}
	}
}

func TestAChainThatLacksAnIntermediateOfTheWorkingOneIsRefused(t *testing.T) {
	t.Parallel()
	root := pkitest.Root(t, "root", always)
	policy := root.Intermediate(t, "policy", always)
	issuing := policy.Intermediate(t, "issuing", always)
	working := issuing.Issue(t, always, "a.test").Chain
	for name, ca := range map[string]pkitest.CA{
		"the same issuer":         issuing,
		"a new issuer":            policy.Intermediate(t, "issuing 2", always),
		"a policy CA's later key": root.Intermediate(t, "policy", always).Intermediate(t, "issuing", always),
	} {
		next := ca.Issue(t, always, "a.test").Chain
		key := next[0].PublicKey
		require.NotEmpty(t, pkitest.Verify(t, next[:2].PEM(), root.Chain[0], start()), name)
		for _, served := range []pki.Chain{working, working[:3]} {
			server := pki.Criteria{Purpose: pki.ForServer, Now: start(), Working: served}
			for _, authorities := range []pki.Chain{nil, next[1:2]} {
				_, err := server.Assemble(key, next[:2], authorities)
				require.ErrorContains(t, err, `the certificate of "policy" is missing; add it to the chain`, name)
			}
			pair, err := server.Assemble(key, next[:3], nil)
			require.NoError(t, err, name)
			assert.Empty(t, pair.Notes, "only the root is left out")
		}
	}

	other := pkitest.Root(t, "other", always).Intermediate(t, "issuing", always).Issue(t, always, "a.test").Chain
	_, err := pki.Criteria{Purpose: pki.ForServer, Now: start(), Working: working}.Assemble(other[0].PublicKey, other[:2], nil)
	require.NoError(t, err, "another CA's chain needs no root either")

	rekeyed := policy.Intermediate(t, "policy", always).Issue(t, always, "a.test").Chain[:2]
	_, err = pki.Criteria{Purpose: pki.ForServer, Now: start(), Working: rekeyed}.Assemble(rekeyed[0].PublicKey, rekeyed, nil)
	require.NoError(t, err, "a chain may always follow itself")
}

func TestWhatIsValidNowIsChosenOverWhatLastsLonger(t *testing.T) {
	t.Parallel()
	root, soon := pkitest.Root(t, "root", always), pkitest.From(start().Add(day), 900*day)
	issuing := root.Intermediate(t, "issuing", pkitest.From(start(), 30*day))
	current := issuing.Issue(t, pkitest.From(start(), 30*day), "a.test")
	next := pki.Chain{
		issuing.Sign(t, pkitest.Request(t, current.Key, "a.test"), soon)[0],
		root.Certify(t, pkitest.CATemplate("issuing"), issuing.Key.Public(), soon)[0],
		root.Chain[0],
	}
	all := slices.Concat(next, current.Chain)
	pair, err := pki.Criteria{Now: start()}.Assemble(current.Key.Public(), all, nil)
	require.NoError(t, err)
	assert.True(t, pair.Chain.Equal(current.Chain))
	pair, err = pki.Criteria{Now: soon.NotBefore}.Assemble(current.Key.Public(), all, nil)
	require.NoError(t, err)
	assert.True(t, pair.Chain.Equal(next))
}

func TestALeafAloneIsServedUnlessThatWouldBreakClients(t *testing.T) {
	t.Parallel()
	root := pkitest.Root(t, "root", always)
	alone := root.Issue(t, always, "a.test").Chain[:1]
	for name, working := range map[string]pki.Chain{
		"nothing is served":           nil,
		"a leaf alone is served":      alone,
		"the served root signed it":   root.Intermediate(t, "issuing", always).Issue(t, always, "a.test").Chain,
		"the served chain has lapsed": pkitest.Root(t, "old", always).Issue(t, pkitest.From(start().Add(-day), day), "a.test").Chain,
	} {
		pair, err := pki.Criteria{Purpose: pki.ForServer, Now: start(), Working: working}.Assemble(alone[0].PublicKey, alone, nil)
		require.NoError(t, err, name)
		assert.Equal(t, []string{`the certificate of "root" is missing, so clients must already have it`}, pair.Notes, name)
		assert.Empty(t, pair.Authorities())
	}
}

func TestNothingGivenIsDroppedInSilence(t *testing.T) {
	t.Parallel()
	given := pkitest.Root(t, "root", always).Issue(t, always, "a.test")
	store := given.Chain[1:].PEM()
	for range 5 {
		store += pkitest.Root(t, "public", always).Chain.PEM()
	}
	pair, err := pki.Criteria{Purpose: pki.ForServer}.ParseSecret(map[string]string{
		"tls-crt": given.Chain.PEM(), "tls-key": pkitest.KeyPEM(t, given.Key), "ca-crt": store, "chain": store, "comment": "bought in May"})
	require.NoError(t, err)
	assert.Empty(t, pair.OtherRoots, "a whole trust store is not passed on")
	assert.Equal(t, []string{`left out "public" and 4 more, which are not in the chain`, `ignored the secret's key "chain"`}, pair.Notes)
}

func TestWhatAPurposeRefusesAndWhatItNotes(t *testing.T) {
	t.Parallel()
	root, key := pkitest.Root(t, "root", always), pkitest.Key(t)
	ca := func(usage x509.ExtKeyUsage) pki.Chain {
		template := pkitest.CATemplate("ca")
		template.ExtKeyUsage = []x509.ExtKeyUsage{usage}
		return root.Certify(t, template, key.Public(), always)
	}
	last := pkitest.CATemplate("last")
	last.MaxPathLenZero = true
	tooDeep := pkitest.CA{Pair: pki.Pair{Key: root.Key, Chain: root.Certify(t, last, root.Key.Public(), always)}}.Certify(t, pkitest.CATemplate("ca"), key.Public(), always)
	for name, c := range map[string]struct {
		purpose       pki.Purpose
		chain         pki.Chain
		refusal, note string
	}{
		"a client's certificate": {pki.ForAnything, root.Certify(t, x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}, key.Public(), always), "", ""},
		"SHA-1":                  {pki.ForServer, root.Certify(t, x509.Certificate{SignatureAlgorithm: x509.ECDSAWithSHA1}, key.Public(), always), "", "signed with ECDSA-SHA1, which most clients refuse"},
		"a CA for clients":       {pki.ForSigning, ca(x509.ExtKeyUsageClientAuth), "", "is only clientAuth, so its certificates are no good for servers"},
		"a CA for code":          {pki.ForSigning, ca(x509.ExtKeyUsageCodeSigning), "is only codeSigning", ""},
		"a CA too deep":          {pki.ForSigning, tooDeep, `the path length of "last" is 0`, ""},
		"a leaf as a CA":         {pki.ForSigning, root.Certify(t, x509.Certificate{}, key.Public(), always), "is not a CA certificate", ""},
	} {
		pair, err := pki.Criteria{Purpose: c.purpose}.Assemble(key.Public(), c.chain, nil)
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal, name)
			continue
		}
		require.NoError(t, err, name)
		assertSays(t, c.note, pair.Notes)
	}
}

// A signature check would give another reason, after a very long time.
func TestAHugeKeyIsRefusedBeforeAnySignatureIsChecked(t *testing.T) {
	t.Parallel()
	const want = "over the limit of rsa-16384"
	huge, signer := pkitest.HugeKey(1_000_000), pkitest.RSAKey(t, 0)
	request := pkitest.Request(t, signer, "a.test")
	request.PublicKey = huge
	require.ErrorContains(t, pki.CheckRequest(request), want)

	root := pkitest.CA{Pair: pki.Pair{Key: signer}}.Certify(t, pkitest.CATemplate("root"), huge, always)
	leaf := pkitest.CA{Pair: pki.Pair{Key: signer, Chain: pki.Chain{{RawSubject: root[0].RawSubject}}}}.Issue(t, always, "a.test").Chain[0]
	_, err := pki.BuildChain(leaf, root)
	require.ErrorContains(t, err, want)
	_, err = pki.ParseKey(pkitest.Block("PRIVATE KEY", make([]byte, 50_000)))
	require.ErrorContains(t, err, "larger than the limit of rsa-16384")

	good := pkitest.Root(t, "root", always).Issue(t, always, "a.test").Chain
	got, err := pki.BuildChain(good[0], slices.Concat(root, good))
	require.NoError(t, err)
	assert.True(t, got.Equal(good), "a namesake with a huge key spoils nothing")
}

func FuzzParseCertificates(f *testing.F) {
	root := pkitest.Root(f, "root", always)
	odd := pkitest.Alter(f, root.Chain[0], root.Key, pkitest.NegativeSerial)
	f.Add(string(odd.Raw))
	f.Add(root.Chain.PEM() + string(pkitest.PKCS7(f, odd)))
	f.Add("\x30\x80\x30\x80\x02\x84\xff\xff\xff\xff\x00\x00")
	f.Fuzz(func(t *testing.T, text string) {
		certs, err := pki.ParseCertificates(text)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			return
		}
		again, err := pki.ParseCertificates(pki.EncodeCertificates(certs...))
		require.NoError(t, err)
		require.True(t, pki.Chain(certs).Equal(again))
		if _, err := (pki.Criteria{Purpose: pki.ForServer, Now: start()}).Assemble(certs[0].PublicKey, certs, nil); err != nil {
			require.ErrorIs(t, err, errors.NotValid)
		}
	})
}

func TestWhatOpenSSLVerifiesButAHandshakeFailsOnIsNoted(t *testing.T) {
	t.Parallel()
	root, key := pkitest.Root(t, "root", always), pkitest.Key(t)
	odd := root.Intermediate(t, "issuing", always).Certify(t, x509.Certificate{}, key.Public(), always)
	odd[1] = pkitest.Alter(t, odd[1], root.Key, pkitest.NegativeSerial)
	for want, chain := range map[string]pki.Chain{
		`clients written in Go refuse "issuing" (negative serial number)`: odd,
		"lacks digitalSignature, which some clients refuse":               root.Certify(t, x509.Certificate{KeyUsage: x509.KeyUsageKeyEncipherment}, key.Public(), always),
	} {
		pair, err := pki.Criteria{Purpose: pki.ForServer}.Assemble(key.Public(), chain, nil)
		require.NoError(t, err)
		assertSays(t, want, pair.Notes)
	}
}
