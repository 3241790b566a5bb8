package issuer_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func requestKind() kube.Kind {
	return kube.Kind{Group: "cert-manager.io", Versions: []string{"v1"}, Name: "CertificateRequest", Resource: "certificaterequests"}
}

type certificateRequest struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Request   []byte
		IssuerRef map[string]string
		Duration  string
		IsCA      bool
		Usages    []string
	}
	Status requestStatus
}

type requestStatus struct {
	Conditions  []condition `json:"conditions,omitempty"`
	Certificate []byte      `json:"certificate,omitempty"`
	CA          []byte      `json:"ca,omitempty"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// A reply is how cert-manager's controllers answer a CertificateRequest.
type reply func(certificateRequest) requestStatus

func saying(conditions ...condition) reply {
	return func(certificateRequest) requestStatus { return requestStatus{Conditions: conditions} }
}

func approved() condition { return condition{Type: "Approved", Status: "True"} }

func notReady(reason, message string) reply {
	return saying(approved(), condition{"Ready", "False", reason, message})
}

func denying() reply {
	return saying(condition{"Denied", "True", "policy.cert-manager.io", "no policy allows it"})
}

// admission stands in front of the API server, as a webhook or a quota does.
type admission struct {
	http.RoundTripper
	message string
	refused int
}

func (a *admission) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodPatch {
		return a.RoundTripper.RoundTrip(r)
	}
	a.refused++
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusForbidden)
	err := json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: http.StatusForbidden, Message: a.message,
	})
	return w.Result(), err
}

func (w *world) connect(h *juju.Hook) (*rest.Config, string, error) {
	config, namespace, err := w.cluster.Cluster(h)
	if w.admission != nil {
		config.Wrap(func(server http.RoundTripper) http.RoundTripper {
			w.admission.RoundTripper = server
			return w.admission
		})
	}
	return config, namespace, err
}

// bridged is a world that signs through a stand-in for cert-manager.
type bridged struct {
	*world
	app peer
	ca  pkitest.CA
	// reply answers each object as it is made.
	reply reply
	// created holds when each object was made.
	created []time.Time
}

func newBridged(t *testing.T, units int) *bridged {
	t.Helper()
	b := &bridged{
		world: deploy(t, units, jujutest.Config{"cert-manager-issuer": "Issuer/ca"}),
		ca:    pkitest.Root(t, "root", always).Intermediate(t, "issuing", always),
	}
	b.reply = b.issuing
	known := map[types.UID]bool{}
	b.cluster.AfterWrite = func(r kubetest.Request) {
		if r.Method != http.MethodDelete && !known[b.object(r.Ref).Metadata.UID] {
			known[b.object(r.Ref).Metadata.UID] = true
			b.created = append(b.created, b.controller.Now())
			b.respond(r.Ref)
		}
	}
	b.app = b.requirer("app")
	return b
}

func (b *bridged) issuing(object certificateRequest) requestStatus {
	csr, err := pki.ParseRequest(string(object.Spec.Request))
	require.NoError(b, err)
	chain := b.ca.Sign(b, csr, pkitest.From(b.controller.Now(), 90*day))
	return requestStatus{
		Conditions:  []condition{approved(), {"Ready", "True", "Issued", ""}},
		Certificate: []byte(chain[:len(chain)-1].PEM()),
		CA:          []byte(pki.EncodeCertificates(chain.Top())),
	}
}

func (b *bridged) object(ref kube.Ref) (object certificateRequest) {
	b.Helper()
	require.True(b, b.cluster.Get(ref, &object))
	return object
}

func (b *bridged) respond(ref kube.Ref) {
	b.cluster.Put(ref, map[string]requestStatus{"status": b.reply(b.object(ref))})
}

// only returns the one object in the cluster.
func (b *bridged) only() kube.Ref {
	b.Helper()
	require.Len(b, b.cluster.Refs(), 1)
	return b.cluster.Refs()[0]
}

// requireGaps checks the times between objects, allowing for the alarm's rounding.
func (b *bridged) requireGaps(want ...time.Duration) {
	b.Helper()
	require.Len(b, b.created, len(want)+1)
	for i, least := range want {
		gap := b.created[i+1].Sub(b.created[i])
		require.GreaterOrEqual(b, gap, least, "gap %d", i)
		require.Less(b, gap, least+5*time.Second, "gap %d", i)
	}
}
