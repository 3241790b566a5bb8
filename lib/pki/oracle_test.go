package pki_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

var chains = flag.Int("chains", 150, "how many generated chains to compare with openssl verify")

func TestOpenSSLAgreesOnGeneratedChains(t *testing.T) {
	t.Parallel()
	accepted := 0
	for seed := range *chains {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{t: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			g.makeChain()
			secret := g.secret()
			objection := pkitest.Verify(t, g.given.PEM(), g.chain.Top(), start())
			pair, err := pki.Criteria{Purpose: pki.ForServer, Now: start()}.ParseSecret(secret)
			notBefore, notAfter := pair.Chain.Validity()
			refused := err != nil || notBefore.After(start()) || !notAfter.After(start())
			story := fmt.Sprintf("%s\nopenssl: %s\nours: %v %q", strings.Join(g.story, "; "), objection, err, pair.Notes)

			assert.NotContains(t, fmt.Sprint(err), "damaged", story)
			switch {
			case objection == "":
				accepted++
				require.False(t, refused, story)
				assert.Equal(t, g.given.PEM(), pair.Chain.PEM(), story)
				assert.Equal(t, g.extras > 0, strings.Contains(fmt.Sprint(pair.Notes), "left out"), story)
			case !refused:
				// The missing issuer might have been a root that clients trust.
				assert.True(t, g.gap, story)
				assert.Regexp(t, "is missing", pair.Notes, story)
			}
		})
	}
	assert.InDelta(t, 0.6, float64(accepted)/float64(*chains), 0.25, "both verdicts must be common")
}

// A generator makes one chain, and hands it over as a person might.
type generator struct {
	*rand.Rand
	t     *testing.T
	story []string
	key   crypto.Signer
	// chain is whole. given is the part of it that is handed over.
	chain, given   pki.Chain
	rootGiven, gap bool
	extras         int
}

// does decides at random, once in n times, and records it.
func (g *generator) does(n int, format string, args ...any) bool {
	yes := g.IntN(n) == 0
	if yes {
		g.record(format, args...)
	}
	return yes
}

// record adds a choice to the story that a failure prints.
func (g *generator) record(format string, args ...any) {
	g.story = append(g.story, fmt.Sprintf(format, args...))
}

// A trait is one way in which a certificate departs from the usual. Whether it
// does harm is for OpenSSL to say.
type trait struct {
	name     string
	template func(*x509.Certificate)
	edit     pkitest.Edit
}

func (g *generator) traits(isLeaf bool) []trait {
	usages := func(usages ...x509.ExtKeyUsage) func(*x509.Certificate) {
		return func(c *x509.Certificate) { c.ExtKeyUsage = usages }
	}
	extra := func(id asn1.ObjectIdentifier, critical bool, value any) func(*x509.Certificate) {
		der, err := asn1.Marshal(value)
		require.NoError(g.t, err)
		return func(c *x509.Certificate) {
			c.ExtraExtensions = []pkix.Extension{{Id: id, Critical: critical, Value: der}}
		}
	}
	common := []trait{
		{name: "for servers", template: usages(x509.ExtKeyUsageServerAuth)},
		{name: "for clients", template: usages(x509.ExtKeyUsageClientAuth)},
		{name: "for any usage", template: usages(x509.ExtKeyUsageAny)},
		{name: "no key usage", template: func(c *x509.Certificate) { c.KeyUsage = 0 }},
		{name: "signs only CRLs", template: func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageCRLSign }},
		{name: "expired", template: func(c *x509.Certificate) { c.NotAfter = start().Add(-day) }},
		{name: "early", template: func(c *x509.Certificate) { c.NotBefore = start().Add(day) }},
		{name: "unknown extension", template: extra(asn1.ObjectIdentifier{1, 2, 3}, false, 1)},
		{name: "unknown critical extension", template: extra(asn1.ObjectIdentifier{1, 2, 3}, true, 1)},
		{name: "no authority key identifier", edit: without(35)},
	}
	if isLeaf {
		netscape := asn1.ObjectIdentifier{2, 16, 840, 1, 113730, 1, 1}
		return append(common,
			trait{name: "nsCertType server", template: extra(netscape, false, asn1.BitString{Bytes: []byte{0x40}, BitLength: 2})},
			trait{name: "nsCertType client", template: extra(netscape, false, asn1.BitString{Bytes: []byte{0x80}, BitLength: 1})})
	}
	subtree := func(tag int, organization string) func(*x509.Certificate) {
		name, err := asn1.Marshal(pkix.Name{Organization: []string{organization}}.ToRDNSequence())
		require.NoError(g.t, err)
		base, err := asn1.Marshal([]asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: 4, IsCompound: true, Bytes: name}})
		require.NoError(g.t, err)
		return extra(asn1.ObjectIdentifier{2, 5, 29, 30}, true, []asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: true, Bytes: base}})
	}
	return append(common,
		trait{name: "negative serial", edit: pkitest.NegativeSerial},
		trait{name: "version 1", edit: func(_ pkitest.T, b *pkitest.Body) { b.Version, b.Extensions = 0, nil }},
		trait{name: "no basic constraints", edit: without(19)},
		trait{name: "not a CA", template: func(c *x509.Certificate) { c.IsCA = false }},
		trait{name: "path length 0", template: func(c *x509.Certificate) { c.MaxPathLenZero = true }},
		trait{name: "path length 1", template: func(c *x509.Certificate) { c.MaxPathLen = 1 }},
		trait{name: "permits the name", template: func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.com"} }},
		trait{name: "permits another name", template: func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.org"} }},
		trait{name: "excludes the name", template: func(c *x509.Certificate) { c.ExcludedDNSDomains = []string{"shop.example.com"} }},
		trait{name: "permits the subject", template: subtree(0, "example")},
		trait{name: "permits another subject", template: subtree(0, "Other")},
		trait{name: "excludes the subject", template: subtree(1, "Example")},
		trait{name: "empty policies", template: extra(asn1.ObjectIdentifier{2, 5, 29, 32}, false, []any{[]any{}})})
}

func without(arc int) pkitest.Edit {
	return func(_ pkitest.T, b *pkitest.Body) {
		b.Extensions = slices.DeleteFunc(b.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(asn1.ObjectIdentifier{2, 5, 29, arc}) })
	}
}

// respelled writes the issuer's name in capitals and as UTF8String.
func respelled(t pkitest.T, b *pkitest.Body) {
	var name pkix.RDNSequence
	_, err := asn1.Unmarshal(b.Issuer.FullBytes, &name)
	require.NoError(t, err)
	for _, component := range name {
		component[0].Value = asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: []byte(strings.ToUpper(component[0].Value.(string)))}
	}
	b.Issuer.FullBytes, err = asn1.Marshal(name)
	require.NoError(t, err)
}

func (g *generator) makeChain() {
	levels := 2 + g.IntN(3)
	g.rootGiven = !g.does(3, "no root")
	var issuer pkitest.CA
	onlyPSS := false
	for level := range levels {
		isRoot, isLeaf := level == 0, level == levels-1
		key := pkitest.Key(g.t)
		if level < 3 && g.does(3, "%d: RSA", level) {
			key = pkitest.RSAKey(g.t, level)
		} else if g.does(6, "%d: Ed25519", level) {
			_, key, _ = ed25519.GenerateKey(nil)
		}
		template := pkitest.CATemplate(fmt.Sprint("level ", level))
		if isLeaf {
			template = x509.Certificate{DNSNames: []string{"shop.example.com"}, KeyUsage: x509.KeyUsageDigitalSignature}
		}
		template.Subject.Organization = []string{"Example"}
		template.NotBefore, template.NotAfter = start().Add(-9*day), start().Add(90*day)
		if isRoot {
			issuer.Key = key
		}

		var edits []pkitest.Edit
		if traits := g.traits(isLeaf); (g.rootGiven || !isRoot) && g.IntN(5) < 2 {
			chosen := traits[g.IntN(len(traits))]
			g.record("%d: %s", level, chosen.name)
			if chosen.edit != nil {
				edits = append(edits, chosen.edit)
			} else {
				chosen.template(&template)
			}
		}
		if !isRoot && g.does(5, "%d: issuer respelled", level) {
			edits = append(edits, respelled)
		}
		_, isRSA := key.(*rsa.PrivateKey)
		_, signedWithRSA := issuer.Key.(*rsa.PrivateKey)
		hasPSSKey := isRSA && !isLeaf && g.does(3, "%d: PSS key", level)
		if hasPSSKey {
			edits = append(edits, pkitest.PSSKey)
		}
		if onlyPSS || isRoot && hasPSSKey || signedWithRSA && g.does(2, "%d: long salt", level) {
			edits = append(edits, pkitest.LongSalt)
		}
		cert := g.certify(issuer, template, key.Public())
		g.chain = append(pki.Chain{pkitest.Alter(g.t, cert, issuer.Key, edits...)}, g.chain...)
		issuer, onlyPSS, g.key = pkitest.CA{Pair: pki.Pair{Key: key, Chain: g.chain}}, hasPSSKey, key
	}

	g.given = slices.Clone(g.chain)
	if !g.rootGiven {
		g.given = g.given[:levels-1]
	}
	g.gap = levels > 2 && g.does(12, "no issuer")
	if g.gap {
		g.given = slices.Delete(g.given, 1, 2)
	}
}

// certify adds the template's extra extensions afterwards, as crypto/x509 may refuse them.
func (g *generator) certify(issuer pkitest.CA, template x509.Certificate, key crypto.PublicKey) *x509.Certificate {
	extras := template.ExtraExtensions
	template.ExtraExtensions = nil
	cert := issuer.Certify(g.t, template, key, pkitest.Validity{NotBefore: template.NotBefore, NotAfter: template.NotAfter})[0]
	return pkitest.Alter(g.t, cert, issuer.Key, func(_ pkitest.T, b *pkitest.Body) { b.Extensions = append(b.Extensions, extras...) })
}

func (g *generator) secret() map[string]string {
	secret := map[string]string{}
	certs := slices.Clone(g.given)
	if g.rootGiven && g.does(2, "root in ca-crt") {
		certs, secret["ca-crt"] = certs[:len(certs)-1], pki.EncodeCertificates(certs.Top())
	}
	if g.does(4, "a stranger") {
		stranger := pkitest.Root(g.t, "stranger", pkitest.From(start().Add(-9*day), day))
		certs, g.extras = append(certs, pkitest.Alter(g.t, stranger.Chain[0], stranger.Key, pkitest.NegativeSerial)), 1
	}
	if g.does(4, "a repeat") {
		certs = append(certs, certs[g.IntN(len(certs))])
	}
	g.Shuffle(len(certs), func(i, j int) { certs[i], certs[j] = certs[j], certs[i] })

	if _, isEd25519 := g.key.(ed25519.PrivateKey); !isEd25519 && g.does(6, "pfx") {
		pfx, err := pkcs12.Modern2023.WithIterations(1).Encode(g.key, certs[0], certs[1:], "secret")
		require.NoError(g.t, err)
		secret["pfx"], secret["password"] = string(pfx), "secret"
		return secret
	}
	secret["tls-key"] = pkitest.KeyPEM(g.t, g.key)
	for len(certs) > 0 {
		part := certs[:1+g.IntN(len(certs))]
		certs = certs[len(part):]
		p7b := pkitest.PKCS7(g.t, part...)
		var der []byte
		for _, cert := range part {
			der = append(der, cert.Raw...)
		}
		forms := []string{part.PEM(), strings.ReplaceAll(part.PEM(), "\n", "\r\n"), string(der), string(p7b), pkitest.Block("PKCS7", p7b), pkitest.Block("CERTIFICATE", p7b)}
		form := g.IntN(len(forms))
		g.record("%d in form %d", len(part), form)
		secret["tls-crt"] += forms[form]
	}
	return secret
}
