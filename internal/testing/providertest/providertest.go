// Package providertest lets a test play a certificate provider, honest or not.
// It shares no code with package tlscerts, whose wire format it checks.
package providertest

import (
	"crypto/x509"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Deploy deploys an application that provides "certificates" and does nothing.
func Deploy(t pkitest.T, model *jujutest.Model, name string) *jujutest.Application {
	t.Helper()
	return Play(t, model, name, "provides: {certificates: tls-certificates}")
}

// Play deploys an application with the given endpoints that does nothing.
func Play(t pkitest.T, model *jujutest.Model, name, endpoints string) *jujutest.Application {
	t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline("name: "+name+"\nsummary: s\ndescription: d\n"+endpoints), nil)
	require.NoError(t, err)
	app, err := model.Deploy(charm, jujutest.DeployOptions{})
	require.NoError(t, err)
	return app
}

// Requests returns the distinct requests in the requirer's unit databags, in
// the order of the units and then of each list.
func Requests(t pkitest.T, relation *jujutest.Relation) (requests []*x509.CertificateRequest) {
	t.Helper()
	bags := relation.Info().Sides[0].UnitData
	for _, unit := range slices.Sorted(maps.Keys(bags)) {
		for _, request := range RequestsIn(t, bags[unit]) {
			if !slices.ContainsFunc(requests, func(r *x509.CertificateRequest) bool { return slices.Equal(r.Raw, request.Raw) }) {
				requests = append(requests, request)
			}
		}
	}
	return requests
}

// RequestsIn returns the requests in one databag.
func RequestsIn(t pkitest.T, bag juju.Databag) (requests []*x509.CertificateRequest) {
	t.Helper()
	var entries []struct {
		CSR string `json:"certificate_signing_request"`
	}
	if text := bag["certificate_signing_requests"]; text != "" {
		require.NoError(t, json.Unmarshal([]byte(text), &entries))
	}
	for _, entry := range entries {
		request, err := pki.ParseRequest(entry.CSR)
		require.NoError(t, err)
		requests = append(requests, request)
	}
	return requests
}

// Entry is one answer.
type Entry struct {
	CSR         string   `json:"certificate_signing_request"`
	Certificate string   `json:"certificate"`
	CA          string   `json:"ca"`
	Chain       []string `json:"chain"`
	Revoked     bool     `json:"revoked,omitempty"`
}

// Answer is the entry that gives request a chain, leaf first.
func Answer(request *x509.CertificateRequest, chain pki.Chain) Entry {
	return Entry{CSR: strings.TrimSpace(pki.EncodeRequest(request)), Certificate: PEM(chain.Leaf())[0], CA: PEM(chain.Top())[0], Chain: PEM(chain...)}
}

// PEM encodes each certificate as the Python libraries do.
func PEM(certs ...*x509.Certificate) []string {
	texts := []string{}
	for _, cert := range certs {
		texts = append(texts, strings.TrimSpace(pki.EncodeCertificates(cert)))
	}
	return texts
}

// Bag is the provider's databag with these entries and no denials.
func Bag(entries ...Entry) juju.Databag {
	encoded, _ := json.Marshal(append([]Entry{}, entries...)) // cannot fail
	return juju.Databag{"certificates": string(encoded), "request_errors": ""}
}

// Denial is the part of a provider's databag that refuses request.
func Denial(request *x509.CertificateRequest, message string) juju.Databag {
	encoded, _ := json.Marshal([]map[string]any{{ // cannot fail
		"csr":   pki.EncodeRequest(request),
		"error": map[string]any{"code": 102, "name": "DOMAIN_NOT_ALLOWED", "message": message},
	}})
	return juju.Databag{"request_errors": string(encoded)}
}
