package gateway

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestOptionsAsPeopleTypeThemChangeNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, settings{"csr-domain-name": "*.example.com,example.com", "csr-subject": "O=Example,C=DE"})
	provider := w.secure()
	assert.Equal(t, "*.example.com, example.com", pki.RequestNames(provider.newest()).String())
	assert.Equal(t, []string{"Example"}, provider.newest().Subject.Organization)
	status := w.status()
	w.writes()
	for _, typed := range []settings{
		{"csr-domain-name": " Example.COM.\r\n*.example.com, example.com,"},
		{"csr-subject": "c=DE, o=Example"},
		{"gateway-kind": " Istio\n"},
		{"default-gateway": `"istio-gateway"`},
		{"gateway-selector": "istio: ingressgateway"},
		{"gateway-selector": `{"istio": "ingressgateway"}`},
		{"gateway-selector": " istio = ingressgateway , "},
		{"gateway-namespace": "kubeflow "},
		{"http-port": 8080},
		{"key-type": "ECDSA P256"},
		{"api-timeout": "10 seconds"},
		{"api-timeout": "0"},
		{"api-timeout": ""},
	} {
		w.configure(typed)
		assert.Equal(t, status, w.status(), typed)
		assert.Empty(t, w.writes(), typed)
		assert.Len(t, provider.requests(), 1, typed)
	}
}

func TestABadOptionIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	for want, bad := range map[string]settings{
		`option gateway-kind: "nginx" is unknown; use istio, gateway-api or none`: {"gateway-kind": "nginx"},
		`option default-gateway: "a/b" is not a Kubernetes name`:                  {"default-gateway": "a/b"},
		`option gateway-selector: "istio" is not a label`:                         {"gateway-selector": "istio"},
		`option gateway-selector: "a" has two values`:                             {"gateway-selector": "a=1,a=2"},
		"option gateway-selector: it is empty":                                    {"gateway-selector": " "},
		"option https-port: 70000 is not a port":                                  {"https-port": 70000},
		"http-port and https-port are both 8443":                                  {"http-port": 8443},
		"option renew-at: 67 is not between 0 and 1":                              {"renew-at": 67.0},
		"option key-type":                   {"key-type": "dsa"},
		"option csr-subject":                {"csr-subject": "CN=x"},
		"option api-timeout":                {"api-timeout": "soon"},
		"option keystore-formats":           {"keystore-formats": "bks"},
		"keystore-formats needs a password": {"keystore-formats": "jks"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1, nil)
			provider := w.secure()
			w.writes()
			w.configure(bad)
			assert.Contains(t, w.status(), "blocked: "+want)
			assert.Empty(t, w.writes())
			assert.Len(t, provider.requests(), 1)

			w.jump(61 * day)
			assert.Equal(t, provider.sign().PEM(), string(w.secret().Data["tls.crt"]), "renewal goes on")
		})
	}
}
