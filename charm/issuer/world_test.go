package issuer_test

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const day = 24 * time.Hour

var always pkitest.Validity

func epoch() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }

// world is the charm on Juju 3.4.0, whose secrets are the smallest. The test
// plays every other application.
type world struct {
	testing.TB
	controller *jujutest.Controller
	model      *jujutest.Model
	issuer     *jujutest.Application
	cluster    *kubetest.Server
	// admission, if set, refuses every new object.
	admission *admission
	// afterHook, if set, runs after every hook.
	afterHook func()
	// calls counts the charm's tool calls.
	calls int
}

func deploy(t testing.TB, units int, config jujutest.Config) *world {
	t.Helper()
	return deployAt(t, epoch(), units, config)
}

func deployAt(t testing.TB, start time.Time, units int, config jujutest.Config) *world {
	t.Helper()
	w := &world{TB: t, cluster: kubetest.New(requestKind())}
	charm, err := jujutest.NewCharm(os.DirFS("."), issuer.New(w.connect))
	require.NoError(t, err)
	w.controller, err = jujutest.NewController(jujutest.Options{JujuVersion: "3.4.0", Start: start, OnHook: func(record jujutest.Record) {
		if strings.HasPrefix(record.Unit, "tls-issuer/") {
			w.calls += len(record.Calls)
		}
		if w.afterHook != nil {
			w.afterHook()
		}
	}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.controller.Close()) })
	w.model, err = w.controller.AddModel("test", jujutest.ModelConfig{UpdateStatusInterval: time.Hour})
	require.NoError(t, err)
	w.issuer, err = w.model.Deploy(charm, jujutest.DeployOptions{Units: units, Config: config})
	require.NoError(t, err)
	return w
}

// newWorld has one settled unit.
func newWorld(t testing.TB, config jujutest.Config) *world {
	t.Helper()
	w := deploy(t, 1, config)
	w.settle()
	return w
}

func (w *world) settle(faults ...jujutest.Fault) {
	w.Helper()
	_, err := w.controller.Settle(w.Context(), faults...)
	require.NoError(w, err)
}

func (w *world) wait(d time.Duration) {
	w.Helper()
	_, err := w.controller.RunFor(w.Context(), d)
	require.NoError(w, err)
}

func (w *world) configure(config jujutest.Config) {
	w.Helper()
	require.NoError(w, w.issuer.Configure(config))
	w.settle()
}

func (w *world) fire(hook string, faults ...jujutest.Fault) jujutest.Record {
	w.Helper()
	record, err := w.issuer.Leader().Fire(w.Context(), jujutest.Hook(hook), faults...)
	require.NoError(w, err)
	return record
}

type params = map[string]any

func (w *world) run(action string, p params) map[string]any {
	w.Helper()
	record, err := w.issuer.Leader().Fire(w.Context(), jujutest.Action(action, p))
	require.NoError(w, err)
	w.settle()
	return record.Results
}

// refused runs an action that must fail, and returns its message.
func (w *world) refused(unit *jujutest.Unit, action string, p params) string {
	w.Helper()
	record, err := unit.Fire(w.Context(), jujutest.Action(action, p))
	require.ErrorIs(w, err, jujutest.ErrFailed)
	require.Zero(w, record.ExitCode)
	return record.Failure
}

func (w *world) status() string {
	if leader := w.issuer.Leader(); leader != nil {
		return leader.Info().Status.String()
	}
	return "no leader"
}

func (w *world) parse(text string) []*x509.Certificate {
	w.Helper()
	certs, err := pki.ParseCertificates(text)
	require.NoError(w, err)
	return certs
}

func (w *world) root() *x509.Certificate {
	w.Helper()
	return w.parse(w.run("get-ca-certificate", nil)["ca-certificate"].(string))[0]
}

func (w *world) peers() *jujutest.Relation { return w.model.Relations()[0] }

// keys lists the labels of the application's secrets.
func (w *world) keys() (labels []string) {
	for _, secret := range w.model.Secrets() {
		if secret.Owner == w.issuer.Name() {
			labels = append(labels, secret.Label)
		}
	}
	return labels
}

// A peer is an application that the test plays.
type peer struct {
	*world
	app      *jujutest.Application
	relation *jujutest.Relation
}

func (w *world) relate(name, iface string) peer {
	w.Helper()
	return w.play(name, "requires: {it: "+iface+"}")
}

func (w *world) play(name, endpoints string) peer {
	w.Helper()
	app := providertest.Play(w, w.model, name, endpoints)
	relation, err := w.model.Integrate(name, w.issuer.Name())
	require.NoError(w, err)
	w.settle()
	return peer{w, app, relation}
}

func (w *world) requirer(name string) peer { return w.relate(name, "tls-certificates") }
func (w *world) client() peer              { return w.relate("client", "certificate_transfer") }

type request struct {
	CSR string `json:"certificate_signing_request"`
	CA  bool   `json:"ca"`
	key crypto.Signer
}

func (w *world) request(names ...string) request {
	key := pkitest.Key(w)
	return asRequest(pkitest.Request(w, key, names...), key)
}

func asRequest(csr *x509.CertificateRequest, key crypto.Signer) request {
	return request{CSR: strings.TrimSpace(pki.EncodeRequest(csr)), key: key}
}

func (r request) forCA() request {
	r.CA = true
	return r
}

// write replaces the peer's requests, and runs no hook.
func (p peer) write(requests ...request) {
	p.Helper()
	encoded, err := json.Marshal(append([]request{}, requests...))
	require.NoError(p, err)
	require.NoError(p, p.relation.SetUnitData(p.app.Units()[0], juju.Databag{"certificate_signing_requests": string(encoded)}))
}

func (p peer) ask(requests ...request) {
	p.Helper()
	p.write(requests...)
	p.settle()
}

func (p peer) read(key string, into any) {
	p.Helper()
	if value := p.relation.AppData(p.issuer)[key]; value != "" {
		require.NoError(p, json.Unmarshal([]byte(value), into))
	}
}

// answer returns what is published for a request.
func (p peer) answer(r request) (answer tlscerts.Answer) {
	p.Helper()
	var certificates []struct {
		request
		Root    string `json:"ca"`
		Chain   []string
		Revoked bool
	}
	p.read("certificates", &certificates)
	for _, entry := range certificates {
		if entry.CSR == r.CSR {
			answer.Chain, answer.Revoked = p.parse(strings.Join(entry.Chain, "\n")), entry.Revoked
			require.True(p, answer.Chain.Top().Equal(p.parse(entry.Root)[0]))
		}
	}
	var denials []struct {
		CSR   string
		Error tlscerts.Denial
	}
	p.read("request_errors", &denials)
	for _, entry := range denials {
		if entry.CSR == r.CSR {
			answer.Denial = &entry.Error
		}
	}
	return answer
}

func (p peer) chain(r request) pki.Chain {
	p.Helper()
	answer := p.answer(r)
	require.NotNil(p, answer.Chain, "denial: %v; status: %s", answer.Denial, p.status())
	return answer.Chain
}

func (p peer) denial(r request) tlscerts.Denial {
	p.Helper()
	answer := p.answer(r)
	require.NotNil(p, answer.Denial, p.status())
	require.Nil(p, answer.Chain)
	return *answer.Denial
}

// trusted returns what send-ca-cert has given the peer.
func (p peer) trusted() []*x509.Certificate {
	p.Helper()
	var texts []string
	p.read("certificates", &texts)
	if len(texts) == 0 {
		return nil
	}
	return p.parse(strings.Join(texts, "\n"))
}

// handshake connects a client that trusts only roots to a server for a.test.
func (w *world) handshake(roots []*x509.Certificate, chain pki.Chain, key crypto.Signer) error {
	pool, served := x509.NewCertPool(), tls.Certificate{PrivateKey: key}
	for _, root := range roots {
		pool.AddCert(root)
	}
	for _, cert := range chain {
		served.Certificate = append(served.Certificate, cert.Raw)
	}
	near, far := net.Pipe()
	defer near.Close()
	go func() {
		defer far.Close()
		_ = tls.Server(far, &tls.Config{Certificates: []tls.Certificate{served}, SessionTicketsDisabled: true}).Handshake()
	}()
	return tls.Client(near, &tls.Config{RootCAs: pool, ServerName: "a.test", Time: w.controller.Now}).Handshake()
}
