package sites

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gateway-tls/gateway-tls/charm/gateway"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

var shared *cluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if shared, err = cluster.Start(context.Background(), cluster.Istio, cluster.GatewayAPI); err != nil {
		log.Fatal(err)
	}
	defer shared.Stop()
	m.Run()
}

// door is gateway-tls in a model of its own. The test plays every other application.
type door struct {
	*testing.T
	controller *jujutest.Controller
	model      *jujutest.Model
	gateway    *jujutest.Application
	// elsewhere is a second namespace that Traefik watches.
	elsewhere string
	traefik   *cluster.Traefik
}

func newDoor(t *testing.T, config jujutest.Config) *door {
	name := "test-" + strings.ToLower(rand.Text()[:6])
	d := &door{T: t, elsewhere: name + "-elsewhere"}
	d.kubectl("create", "namespace", name)
	d.kubectl("create", "namespace", d.elsewhere)
	var err error
	d.controller, err = jujutest.NewController(jujutest.Options{Start: time.Now()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.controller.Close()) })
	d.model, err = d.controller.AddModel(name, jujutest.ModelConfig{NoRetry: true})
	require.NoError(t, err)

	api, err := clientcmd.BuildConfigFromFlags("", shared.Kubeconfig)
	require.NoError(t, err)
	charm, err := jujutest.NewCharm(os.DirFS("../.."), gateway.New(func(*juju.Hook) (*rest.Config, string, error) {
		return rest.CopyConfig(api), name, nil
	}))
	require.NoError(t, err)
	d.gateway, err = d.model.Deploy(charm, jujutest.DeployOptions{Trust: true, Config: jujutest.Config{
		"gateway-kind": "gateway-api", "gateway-class": "traefik", "gateway-selector": "test=" + name, "key-type": "ecdsa-p256", "api-timeout": rig.APITimeout,
	}})
	require.NoError(t, err)
	require.NoError(t, d.gateway.Configure(config))
	return d
}

func newDoorOnTraefik(t *testing.T, config jujutest.Config) *door {
	need.Program(t, "traefik")
	d := newDoor(t, config)
	var err error
	d.traefik, err = shared.StartWebTraefik(t.Context(), d.model.Name(), d.elsewhere)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(d.status(), d.traefik.Log())
		}
		d.traefik.Stop()
	})
	return d
}

func (d *door) kubectl(args ...string) string {
	d.Helper()
	out, err := shared.Kubectl(d.Context(), args...)
	require.NoError(d, err)
	return out
}

func (d *door) settle() {
	d.Helper()
	_, err := d.controller.Settle(d.Context())
	require.NoError(d, err)
}

func (d *door) configure(config jujutest.Config) {
	d.Helper()
	require.NoError(d, d.gateway.Configure(config))
	d.settle()
}

func (d *door) fire(event jujutest.Event) jujutest.Record {
	d.Helper()
	record, err := d.gateway.Leader().Fire(d.Context(), event)
	require.NoError(d, err)
	d.settle()
	return record
}

func (d *door) status() string { return d.gateway.Info().Status.String() }

// awaitStatus has the charm look until its status contains some text. It is
// waiting until Traefik has answered for the latest change.
func (d *door) awaitStatus(want string) {
	d.Helper()
	require.NoError(d, rig.Eventually(d.Context(), func(context.Context) error {
		d.fire(jujutest.Hook("update-status"))
		if status := d.status(); !strings.Contains(status, want) {
			return fmt.Errorf("the status is %q, want %q", status, want)
		}
		return nil
	}))
}

// relate starts a backend in a namespace, and asks for a route to it on an endpoint.
func (d *door) relate(endpoint, namespace, name string) {
	d.Helper()
	require.NoError(d, shared.StartBackend(d.Context(), namespace, name, 8080))
	app := providertest.Play(d, d.model, name, "requires: {ingress: ingress}")
	relation, err := d.model.Integrate("gateway-tls:"+endpoint, name)
	require.NoError(d, err)
	require.NoError(d, relation.SetAppData(app, juju.Databag{"model": `"` + namespace + `"`, "name": `"` + name + `"`, "port": "8080"}))
	d.settle()
}

func (d *door) route(names ...string) {
	d.Helper()
	for _, name := range names {
		d.relate("ingress", d.model.Name(), name)
	}
}

// validity starts in the past, since the charm's clock may run ahead of the clients'.
func validity() pkitest.Validity { return pkitest.From(time.Now().Add(-time.Hour), 90*24*time.Hour) }

// provider is a CA with a root of its own.
type provider struct {
	*jujutest.Relation
	door *door
	app  *jujutest.Application
	ca   pkitest.CA
}

// provider relates one, and has it sign what it is asked for.
func (d *door) provider(name string) provider {
	d.Helper()
	p := d.relateProvider(name)
	p.send(p.answers())
	return p
}

func (d *door) relateProvider(name string) provider {
	d.Helper()
	p := provider{door: d, app: providertest.Deploy(d, d.model, name), ca: pkitest.Root(d, name, pkitest.Validity{})}
	var err error
	p.Relation, err = d.model.Integrate("gateway-tls:certificates", name)
	require.NoError(d, err)
	d.settle()
	return p
}

func (p provider) answers() juju.Databag {
	var entries []providertest.Entry
	for _, request := range providertest.Requests(p.door, p.Relation) {
		entries = append(entries, providertest.Answer(request, p.ca.Sign(p.door, request, validity())))
	}
	return providertest.Bag(entries...)
}

func (p provider) send(bag juju.Databag) {
	p.door.Helper()
	require.NoError(p.door, p.SetAppData(p.app, bag))
	p.door.settle()
}

func rootOf(ca pkitest.CA) []byte { return []byte(ca.Chain.PEM()) }

func (d *door) site() rig.Site { return d.traefik.Site("") }

// await waits until a URL gives a page, trusting only root.
func (d *door) await(url string, root []byte, want string) {
	d.Helper()
	_, err := d.site().Await(d.Context(), url, root, want)
	require.NoError(d, err)
}
