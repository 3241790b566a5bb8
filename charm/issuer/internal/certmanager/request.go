package certmanager

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	relationLabel      = "gateway-tls.github.io/relation"
	requirerAnnotation = "gateway-tls.github.io/requirer"
	termsAnnotation    = "gateway-tls.github.io/terms"
)

var requestKind = kube.Kind{Group: apiGroup, Versions: []string{"v1"}, Name: "CertificateRequest", Resource: "certificaterequests"}

// certificateRequest is the part of cert-manager's object that the charm uses.
// Importing cert-manager's own types would bring its whole module along.
type certificateRequest struct {
	Spec   requestSpec   `json:"spec"`
	Status requestStatus `json:"status,omitzero"`
}

type requestSpec struct {
	Request  []byte    `json:"request"`
	Issuer   IssuerRef `json:"issuerRef"`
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

// newRequestSpec refuses what cert-manager's webhook would, with a better
// message and without an API call.
func newRequestSpec(order *tlscerts.Order, c Options) (requestSpec, error) {
	asked, err := pki.RequestUsages(order.CSR)
	if err != nil {
		return requestSpec{}, err
	}
	switch {
	case asked.CA && !order.CA, asked.Key&x509.KeyUsageCertSign != 0 && !order.CA:
		return requestSpec{}, errors.New("the request has a CA's extensions but is not marked as a CA request")
	case order.CA && c.Confined:
		return requestSpec{}, errors.New("cert-manager cannot confine a CA to the issuer's allowed-domains")
	}
	usages, err := usageNames(asked, order.CA)
	return requestSpec{
		Request:  []byte(pki.EncodeRequest(order.CSR)),
		Issuer:   c.Issuer,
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

func (s requestStatus) condition(name string) condition {
	if i := slices.IndexFunc(s.Conditions, func(c condition) bool { return c.Type == name }); i >= 0 {
		return s.Conditions[i]
	}
	return condition{}
}

func (c condition) text() string {
	return backend.Quote(cmp.Or(c.Message, c.Reason, "no reason given"))
}

// outcome reads a status. Denied comes first: an external issuer may never set
// Ready on a denied request. Nor need it wait for approval, so that comes last.
func (s requestStatus) outcome(r *backend.Request, issuer IssuerRef, now time.Time) backend.Outcome {
	ended := func(result backend.Result, c condition) backend.Outcome {
		return backend.Outcome{Result: result, Reason: c.text()}
	}
	switch ready, denial, invalidity := s.condition("Ready"), s.condition("Denied"), s.condition("InvalidRequest"); {
	case denial.Status == "True":
		return ended(backend.Denied, denial)
	case invalidity.Status == "True":
		return ended(backend.Invalid, invalidity)
	case ready.Reason == "Denied":
		return ended(backend.Denied, ready)
	case ready.Reason == "Failed":
		return ended(backend.Failed, ready)
	case ready.Status == "True" && len(s.Certificate) > 0:
		chain, err := backend.ParseChain(string(s.Certificate)+"\n"+string(s.CA), r.CSR, now)
		if err != nil {
			return backend.Outcome{Result: backend.Failed, Reason: "its certificate is unusable: " + err.Error()}
		}
		return backend.Outcome{Result: backend.Issued, Chain: chain}
	}
	return backend.Outcome{Status: s.waitingFor(r.Name, issuer)}
}

func (s requestStatus) waitingFor(name string, issuer IssuerRef) juju.Status {
	ready := s.condition("Ready")
	switch {
	case ready.Type == "" && s.condition("Approved").Status != "True":
		return juju.Waiting("CertificateRequest %s is not approved yet; approve it with cmctl, or check the approver", name)
	// cert-manager tells these apart from other pending requests only in words.
	case strings.HasPrefix(ready.Message, `Referenced "`):
		return juju.Blocked("cert-manager has no %s; create it, or correct cert-manager-issuer", issuer)
	case strings.HasPrefix(ready.Message, "Referenced "), strings.HasPrefix(ready.Message, "Missing issuer type"):
		return juju.Waiting("cert-manager's %s is not ready: %s", issuer, ready.text())
	}
	reason := cmp.Or(ready, condition{Message: "no controller has taken it up"}).text()
	return juju.Waiting("waiting for %s to sign CertificateRequest %s: %s", issuer, name, reason)
}
