package simulation

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gateway-tls/gateway-tls/charm/gateway"
	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const (
	namespace  = "front"
	gatewayApp = "gateway-tls"
)

// The applications that the gateway can be related to.
const (
	ownCA    = "own-ca"    // tls-issuer with its own CA
	bridge   = "bridge"    // tls-issuer over cert-manager
	farCA    = "far-ca"    // tls-issuer in another model
	rogue    = "rogue"     // a provider that answers anything
	web      = "web"       // ingress in Traefik's form, with the prefix stripped
	api      = "api"       // the same, with the prefix kept
	notebook = "notebook"  // ingress in Kubeflow's form
	keeper   = "keeper"    // ingress-auth
	sso      = "sso"       // forward-auth
	clientCA = "client-ca" // client-ca-cert
	client   = "client"    // gateway-info
	truster  = "truster"   // send-ca-cert
)

func providers() []string { return []string{ownCA, bridge, farCA, rogue} }

// world is one history: the models, the cluster, and what the test knows.
type world struct {
	*rapid.T
	ctx        context.Context
	seen       tally
	controller *jujutest.Controller
	model      *jujutest.Model
	cluster    *cluster
	gateway    *jujutest.Application
	apps       map[string]*jujutest.Application
	// relations holds those that the operator has made and not removed.
	relations map[string]*jujutest.Relation
	suspended bool
	// options is the gateway's configuration as it is meant, and typos what has
	// been typed in its place.
	options, typos jujutest.Config
	hosts          []host
	// secret and tenantSecret are the URIs of the user's own certificates.
	secret, tenantSecret string

	outsiders outsiders
	// unprompted stops the rogue from replacing what has expired unasked.
	unprompted bool
	oracle     oracle
}

func newWorld(t *rapid.T, release string, seen tally) *world {
	w := &world{
		T: t, ctx: t.Context(), seen: seen, oracle: newOracle(),
		apps: map[string]*jujutest.Application{}, relations: map[string]*jujutest.Relation{}, typos: jujutest.Config{},
	}
	var err error
	w.controller, err = jujutest.NewController(jujutest.Options{
		Seed:        rapid.Uint64().Draw(t, "seed"),
		JujuVersion: release,
		Start:       time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		OnHook:      w.afterHook,
	})
	require.NoError(t, err)
	w.log("Juju %s", release)
	w.model, err = w.controller.AddModel(namespace, jujutest.ModelConfig{
		UpdateStatusInterval: time.Hour,
		ListBroken:           pick(w, false, true),
		LoseExpiry:           pick(w, false, false, true),
		LeaderGap:            pick(w, 0, time.Minute),
	})
	require.NoError(t, err)
	w.cluster, w.outsiders = newCluster(w), newOutsiders(w)
	return w
}

// begin deploys the gateway, mostly with a provider and an application, so that
// there is something to lose.
func (w *world) begin() {
	w.deployGateway(pick(w, 1, 2, 3), jujutest.Config{
		"gateway-kind":     pick(w, "istio", "gateway-api", "istio", "gateway-api", "none"),
		"csr-domain-name":  pick(w, "a.example", "a.example", ""),
		"keystore-formats": pick(w, "", "", "", "jks"),
	})
	for _, name := range []string{web, pick(w, providers()...), pick(w, api, notebook, clientCA, sso, keeper)} {
		if pick(w, true, true, false) {
			w.relate(name)
		}
	}
	w.outsiders.ask(w, true)
	if pick(w, false, true) {
		w.rehost()
	}
}

func (w *world) deployGateway(units int, options jujutest.Config) {
	w.gateway = w.deploy(w.model, gatewayApp, "../..", gateway.New(w.cluster.Cluster), units, nil)
	w.options = jujutest.Config{}
	for _, option := range w.gateway.Info().Options {
		w.options[option.Name] = option.Default
	}
	var err error
	w.secret, err = w.model.AddSecret("own", w.userPair())
	require.NoError(w, err)
	w.tenantSecret, err = w.model.AddSecret("tenants", w.ownPair(hostSource, tenants))
	require.NoError(w, err)
	require.NoError(w, w.model.GrantSecret("tenants", w.gateway))
	password, err := w.model.AddSecret("password", jujutest.SecretContent{"password": "changeit"})
	require.NoError(w, err)
	require.NoError(w, w.model.GrantSecret("password", w.gateway))
	// An RSA key takes as long as a hundred hooks, and the deadline is in real time.
	maps.Copy(options, jujutest.Config{"key-type": "ecdsa-p256", "api-timeout": "10m", "keystore-password-secret-id": password})
	w.setOptions(options)
}

func (w *world) close() { require.NoError(w, w.controller.Close()) }

func (w *world) now() time.Time { return w.controller.Now() }

func (w *world) note(situation string) { w.seen.count[situation]++ }

// log formats nothing unless the history has failed.
func (w *world) log(format string, args ...any) {
	w.Logf("%s "+format, append([]any{clock(w.now())}, args...)...)
}

type clock time.Time

func (c clock) String() string { return time.Time(c).Format("02 15:04:05") }

// pick is not biased to the first choices, as rapid is, and still shrinks to them.
func pick[T any](w *world, choices ...T) T {
	return choices[rapid.Uint32().Draw(w.T, "")%uint32(len(choices))]
}

func (w *world) deploy(model *jujutest.Model, name, dir string, code juju.Charm, units int, config jujutest.Config) *jujutest.Application {
	charm, err := jujutest.NewCharm(os.DirFS(dir), code)
	require.NoError(w, err)
	app, err := model.Deploy(charm, jujutest.DeployOptions{Name: name, Units: units, Config: config})
	require.NoError(w, err)
	return app
}

// app deploys an application when it is first needed.
func (w *world) app(name string) *jujutest.Application {
	if app, ok := w.apps[name]; ok {
		return app
	}
	signer := func(model *jujutest.Model, units int, config jujutest.Config) *jujutest.Application {
		config["certificate-validity"], config["api-timeout"] = "6h", "10m"
		return w.deploy(model, name, "../issuer", issuer.New(w.cluster.Cluster), units, config)
	}
	var app *jujutest.Application
	switch name {
	case ownCA:
		app = signer(w.model, pick(w, 1, 2), jujutest.Config{})
	case bridge:
		app = signer(w.model, pick(w, 1, 2), jujutest.Config{"cert-manager-issuer": "ClusterIssuer/ca"})
	case farCA:
		far, err := w.controller.AddModel("far", w.model.Config())
		require.NoError(w, err)
		app = signer(far, 1, jujutest.Config{})
		url, err := app.Offer(name, "certificates")
		require.NoError(w, err)
		require.NoError(w, w.model.Consume(url, name))
	case rogue:
		app = providertest.Deploy(w, w.model, name)
	default:
		app = providertest.Play(w, w.model, name, linkOf(name).declared)
	}
	w.apps[name] = app
	return app
}

// A link is a played application's endpoint, and the gateway's that it goes to.
type link struct{ declared, endpoint string }

func linkOf(app string) link {
	switch app {
	case web, api, notebook:
		return link{"requires: {link: ingress}", "ingress"}
	case keeper:
		return link{"requires: {link: ingress-auth}", "ingress-auth"}
	case sso:
		return link{"provides: {link: forward_auth}", "forward-auth"}
	case clientCA:
		return link{"provides: {link: certificate_transfer}", "client-ca-cert"}
	case client:
		return link{"requires: {link: istio-gateway-info}", "gateway-info"}
	case truster:
		return link{"requires: {link: certificate_transfer}", "send-ca-cert"}
	}
	return link{endpoint: "certificates"}
}

func (w *world) related() []string { return slices.Sorted(maps.Keys(w.relations)) }

// userPair makes content for tls-secret-id that fits every name in use.
func (w *world) userPair() jujutest.SecretContent {
	return w.ownPair(userSource, "a.example", "b.example")
}

func (w *world) ownPair(from source, names ...string) jujutest.SecretContent {
	pair := w.outsiders.ca.Issue(w, pkitest.From(w.now(), 1000*24*time.Hour), names...)
	w.oracle.sources[string(pair.Chain.Leaf().RawSubjectPublicKeyInfo)] = from
	return jujutest.SecretContent{"tls-crt": pair.Chain.PEM(), "tls-key": pkitest.KeyPEM(w, pair.Key)}
}
