package issuer

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	relationLabel      = "gateway-tls.github.io/relation"
	requirerAnnotation = "gateway-tls.github.io/requirer"
)

func requestKind() kube.Kind {
	return kube.Kind{Group: certManagerGroup, Versions: []string{"v1"}, Name: "CertificateRequest", Resource: "certificaterequests"}
}

// certificateRequest is the part of cert-manager's object that the charm uses.
// Importing cert-manager's own types would bring its whole module along.
type certificateRequest struct {
	Spec   requestSpec   `json:"spec"`
	Status requestStatus `json:"status,omitzero"`
}

type requestSpec struct {
	Request  []byte    `json:"request"`
	Issuer   issuerRef `json:"issuerRef"`
	Duration string    `json:"duration"`
	IsCA     bool      `json:"isCA,omitempty"`
	Usages   []string  `json:"usages"`
}

type requestStatus struct {
	Conditions  []condition `json:"conditions"`
	Certificate []byte      `json:"certificate"`
	CA          []byte      `json:"ca"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// requestName is the same in every hook and on every leader, so one order
// never has two objects. It fits a label, as ACME's derived objects need.
func requestName(app string, order *tlscerts.Order, issuer issuerRef) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %t %x", app, issuer.Group, issuer, order.CA, order.CSR.Raw))
	return fmt.Sprintf("%s-%d-%x", strings.TrimRight(app[:min(len(app), 24)], "-"), order.Relation.ID, sum[:10])
}

// newRequestSpec refuses what cert-manager's webhook would, with a better
// message and without an API call.
func newRequestSpec(order *tlscerts.Order, c config) (requestSpec, error) {
	asked, err := pki.RequestUsages(order.CSR)
	if err != nil {
		return requestSpec{}, err
	}
	switch {
	case asked.CA && !order.CA, asked.Key&x509.KeyUsageCertSign != 0 && !order.CA:
		return requestSpec{}, errors.New("the request has a CA's extensions but is not marked as a CA request")
	case order.CA && !c.Domains.IsEmpty():
		return requestSpec{}, errors.New("cert-manager cannot confine a CA to the issuer's allowed-domains")
	}
	usages, err := usageNames(asked, order.CA)
	return requestSpec{
		Request:  []byte(pki.EncodeRequest(order.CSR)),
		Issuer:   c.issuer,
		Duration: c.Validity.String(),
		IsCA:     order.CA,
		Usages:   usages,
	}, err
}

// usageNames gives cert-manager's words for the usages. If a request has any,
// the webhook demands exactly those, the extended ones in the request's order.
func usageNames(asked pki.Usages, isCA bool) ([]string, error) {
	switch {
	case len(asked.Unknown) > 0:
		return nil, fmt.Errorf("the extended key usage %s is not available", asked.Unknown[0])
	case asked.Key == 0 && len(asked.Extended) == 0 && isCA:
		return []string{"digital signature", "cert sign", "crl sign"}, nil
	case asked.Key == 0 && len(asked.Extended) == 0:
		return []string{"digital signature", "key encipherment", "server auth"}, nil
	case isCA && asked.Key&x509.KeyUsageCertSign == 0:
		return nil, errors.New("a CA request that lists usages must list keyCertSign")
	}
	// Both lists are in the order of crypto/x509's constants.
	keyUsages := []string{
		"digital signature", "content commitment", "key encipherment", "data encipherment", "key agreement",
		"cert sign", "crl sign", "encipher only", "decipher only",
	}
	extendedUsages := []string{
		"any", "server auth", "client auth", "code signing", "email protection", "ipsec end system", "ipsec tunnel",
		"ipsec user", "timestamping", "ocsp signing", "microsoft sgc", "netscape sgc",
	}
	var names []string
	for bit, name := range keyUsages {
		if asked.Key&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	for _, usage := range asked.Extended {
		// A leaf with this usage could vouch for any certificate of the CA.
		if int(usage) >= len(extendedUsages) || usage == x509.ExtKeyUsageOCSPSigning && !isCA {
			return nil, fmt.Errorf("the extended key usage %s is not available", usage.OID())
		}
		names = append(names, extendedUsages[usage])
	}
	return names, nil
}

// A phase is how far cert-manager has got with a request.
type phase int

const (
	unapproved phase = iota
	issuerMissing
	issuerNotReady
	inProgress
	issued
	denied
	failed
	invalid
)

// A verdict is what a CertificateRequest's status amounts to.
type verdict struct {
	phase  phase
	reason string
	chain  pki.Chain
}

func (s requestStatus) condition(name string) condition {
	if i := slices.IndexFunc(s.Conditions, func(c condition) bool { return c.Type == name }); i >= 0 {
		return s.Conditions[i]
	}
	return condition{}
}

// text is bounded, because it is stored and published.
func (c condition) text() string {
	return fmt.Sprintf("%.300s", cmp.Or(c.Message, c.Reason, "no reason given"))
}

// judge reads a status. Denied comes first: an external issuer may never set
// Ready on a denied request. Nor need it wait for approval, so that comes last.
func (s requestStatus) judge(csr *x509.CertificateRequest, now time.Time) verdict {
	ready := s.condition("Ready")
	switch denial, invalidity := s.condition("Denied"), s.condition("InvalidRequest"); {
	case denial.Status == "True":
		return verdict{phase: denied, reason: denial.text()}
	case invalidity.Status == "True":
		return verdict{phase: invalid, reason: invalidity.text()}
	case ready.Reason == "Denied":
		return verdict{phase: denied, reason: ready.text()}
	case ready.Reason == "Failed":
		return verdict{phase: failed, reason: ready.text()}
	case ready.Status == "True" && len(s.Certificate) > 0:
		chain, err := s.chain(csr, now)
		if err != nil {
			return verdict{phase: failed, reason: "its certificate is unusable: " + err.Error()}
		}
		return verdict{phase: issued, chain: chain}
	case ready.Type == "" && s.condition("Approved").Status != "True":
		return verdict{phase: unapproved}
	// cert-manager tells these apart from other pending requests only in words.
	case strings.HasPrefix(ready.Message, `Referenced "`):
		return verdict{phase: issuerMissing}
	case strings.HasPrefix(ready.Message, "Referenced "), strings.HasPrefix(ready.Message, "Missing issuer type"):
		return verdict{phase: issuerNotReady, reason: ready.text()}
	}
	return verdict{phase: inProgress, reason: cmp.Or(ready, condition{Message: "no controller has taken it up"}).text()}
}

// chain copes with issuers that return no CA, as ACME does.
func (s requestStatus) chain(csr *x509.CertificateRequest, now time.Time) (pki.Chain, error) {
	certs, err := pki.ParseCertificates(string(s.Certificate) + "\n" + string(s.CA))
	if err != nil {
		return nil, err
	}
	leaf := slices.IndexFunc(certs, func(cert *x509.Certificate) bool { return pki.SameKey(csr.PublicKey, cert.PublicKey) })
	if leaf < 0 {
		return nil, errors.New("it is for another key")
	}
	chain, err := pki.BuildChain(certs[leaf], certs)
	if _, notAfter := chain.Validity(); err == nil && !now.Before(notAfter) {
		return nil, fmt.Errorf("it expired at %s", words.Time(notAfter))
	}
	return chain, err
}
