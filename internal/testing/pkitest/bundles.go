package pkitest

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// A Bundle is a certificate with its issuers as some real CA or tool hands them
// out, and what must become of it when it is offered in place of a working pair.
type Bundle struct {
	Name string
	// Crt and CA are the files: tls-crt and ca-crt, or a provider's certificate and ca.
	Crt, CA string
	// Root is what a client trusts.
	Root *x509.Certificate
	// Chain is what must be served, and Trusted what must be in ca.crt. Both are
	// nil if the bundle must be refused.
	Chain   pki.Chain
	Trusted []*x509.Certificate
	// Says is what the refusal or a note must contain. If it is empty there is none.
	Says string
}

// Bundles certifies key, with the leaf's template, in each of the ways that have
// tripped up certificate software. Each leaf is valid for 90 days from now.
func Bundles(t T, leaf x509.Certificate, key crypto.PublicKey, now time.Time) []Bundle {
	t.Helper()
	const day = 24 * time.Hour
	valid, lapsed := From(now, 90*day), From(now.Add(-400*day), 370*day)
	root := Root(t, "root", Validity{})
	issuing := root.Intermediate(t, "issuing", Validity{})
	plain := issuing.Certify(t, leaf, key, valid)
	pem := pki.EncodeCertificates
	served := func(name, crt, ca string, chain pki.Chain, says string) Bundle {
		return Bundle{Name: name, Crt: crt, CA: ca, Root: chain.Top(), Chain: chain, Trusted: chain[len(chain)-1:], Says: says}
	}
	refused := func(name, crt, says string) Bundle { return Bundle{Name: name, Crt: crt, Root: plain[2], Says: says} }

	cross := Root(t, "older root", lapsed).Certify(t, CATemplate("root"), root.Key.Public(), lapsed)
	crossed := served("a lapsed cross-signed root", pem(plain[0], plain[1], cross[0]), "", plain[:2], `left out the cross-signed "root", which expired at`)
	crossed.Root = plain[2]
	withOlder := crossed
	withOlder.Name, withOlder.CA = "a lapsed cross-signed root and the older root", pem(cross[1])

	rsaKey := RSAKey(t, 0)
	salted := CA{pki.Pair{Key: rsaKey, Chain: root.Certify(t, CATemplate("RSA issuing"), rsaKey.Public(), Validity{})}}.Certify(t, leaf, key, valid)
	salted[0] = Alter(t, salted[0], rsaKey, LongSalt)
	underPSS := pki.Chain{salted[0], Alter(t, salted[1], root.Key, PSSKey), salted[2]}

	forClients := leaf
	forClients.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	negative := pki.Chain{plain[0], plain[1], Alter(t, plain[2], root.Key, NegativeSerial)}
	other := Root(t, "unrelated", Validity{})
	successor := Root(t, "root 2", Validity{}).Chain[0]
	rolling := served("a root and its successor", pem(plain[:2]...), pem(successor, plain[2]), plain, "")
	rolling.Trusted = []*x509.Certificate{plain[2], successor}
	huge := root.Certify(t, CATemplate("issuing"), HugeKey(90_000), Validity{})[0]
	underHuge := CA{pki.Pair{Key: rsaKey, Chain: pki.Chain{{Subject: pkix.Name{CommonName: "issuing"}}}}}.Certify(t, leaf, key, valid)[0]

	p7b := PKCS7(t, plain[2], plain[0], plain[1])
	return []Bundle{
		crossed,
		withOlder,
		served("a PSS signature with the longest salt", salted.PEM(), "", salted, ""),
		served("a CA with an RSA-PSS key", underPSS.PEM(), "", underPSS, ""),
		refused("a leaf alone", pem(plain[0]), `the certificate of "issuing" is missing`),
		refused("last year's intermediate", pem(plain[0], root.Intermediate(t, "issuing", Validity{}).Chain[0]),
			`the certificate of "issuing" is missing (the one of that name that was given did not sign it)`),
		refused("a leaf for clients only", issuing.Certify(t, forClients, key, valid).PEM(), "is only clientAuth"),
		refused("an issuer with a huge key", pem(underHuge, huge, plain[2]), "rsa-90000, which is over the limit"),
		served("a root with a negative serial number", pem(plain[:2]...), pem(negative[2]), negative, ""),
		served("an unrelated root with a negative serial number", pem(plain[:2]...), pem(Alter(t, other.Chain[0], other.Key, NegativeSerial), plain[2]),
			plain, `left out "unrelated"`),
		served("a p7b labelled PKCS7", Block("PKCS7", p7b), "", plain, ""),
		served("a p7b labelled CERTIFICATE", Block("CERTIFICATE", p7b), "", plain, ""),
		served("a p7b after the leaf", pem(plain[0])+Block("PKCS7", PKCS7(t, slices.Clone(plain[1:])...)), "", plain, ""),
		rolling,
	}
}
