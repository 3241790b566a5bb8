package main

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// deployment is a scenario's own controller and model. Only the charm under
// test runs as a process.
type deployment struct {
	scenario
	lab        *lab
	controller *jujutest.Controller
	model      *jujutest.Model
	app        *jujutest.Application
	partners   int
	// spent adds up the hooks of the charm under test.
	spent cost
}

// deploy brings a scenario to rest, checks that it did its job, and returns its
// unit.
func (l *lab) deploy(ctx context.Context, sc scenario) (*jujutest.Unit, error) {
	d, err := l.start(ctx, sc)
	if err == nil {
		err = d.addRelations(ctx, sc.relations)
	}
	if err == nil && sc.kind == "gateway-api" {
		err = d.acceptGateway(ctx)
	}
	if err != nil {
		return nil, err
	}
	return d.app.Leader(), d.checkActive()
}

// acceptGateway answers for the gateway's controller, and has the charm look.
func (d *deployment) acceptGateway(ctx context.Context) error {
	if err := d.lab.cluster.AcceptGateways(ctx, d.model.Name()); err != nil {
		return err
	}
	if _, err := d.app.Leader().Fire(ctx, jujutest.Hook("config-changed")); err != nil {
		return err
	}
	return d.settle(ctx)
}

// start deploys a scenario's charm without the relations that it counts.
func (l *lab) start(ctx context.Context, sc scenario) (*deployment, error) {
	controller, err := jujutest.NewController(jujutest.Options{RealTime: true, Dir: l.scratch.Dir, ToolPath: l.path("tool")})
	if err != nil {
		return nil, err
	}
	l.onClose(func() { _ = controller.Close() }) // its files go with the scratch folder
	d := &deployment{scenario: sc, lab: l, controller: controller}
	l.models++
	// No update-status comes unasked, which would add calls on a slow machine.
	config := jujutest.ModelConfig{NoRetry: true, UpdateStatusInterval: 24 * time.Hour}
	if d.model, err = controller.AddModel("bench-"+strconv.Itoa(l.models), config); err != nil {
		return nil, err
	}
	if err := d.install(ctx); err != nil || sc.role != gateway {
		return d, err
	}
	return d, d.relateIssuers(ctx, 1)
}

func (d *deployment) addRelations(ctx context.Context, n int) error {
	switch d.role {
	case requirer:
		return d.relateIssuers(ctx, n)
	case provider:
		return d.relateRequirers(ctx, n)
	case gateway:
		return d.relateRoutes(ctx, n)
	}
	return nil
}

// checkActive excuses another charm, which may lack a workload or config here
// and still do this job.
func (d *deployment) checkActive() error {
	if status := d.app.Leader().Info().Status; status.Name != "active" && !d.peer {
		return fmt.Errorf("the unit is %s", status)
	}
	return nil
}

func (d *deployment) install(ctx context.Context) error {
	charm, err := jujutest.OpenCharm(d.path)
	if err != nil {
		return err
	}
	options := jujutest.DeployOptions{Env: map[string]string{"PATH": os.Getenv("PATH")}}
	if d.role == gateway {
		if _, err := d.lab.cluster.Kubectl(ctx, "create", "namespace", d.model.Name()); err != nil {
			return err
		}
		if err := d.lab.cluster.AddPod(ctx, d.model.Name(), "proxy", map[string]string{"bench": d.model.Name()}); err != nil {
			return err
		}
		options.Trust = true
		options.Env["KUBECONFIG"] = d.lab.counter.kubeconfig
		// A selector of its own keeps an Istio Gateway from clashing with the others.
		options.Config = jujutest.Config{
			"csr-domain-name": "shop.example", "gateway-kind": d.kind, "gateway-selector": "bench=" + d.model.Name(),
		}
	}
	if d.app, err = d.model.Deploy(charm, options); err != nil {
		return err
	}
	return d.settle(ctx)
}

func (d *deployment) settle(ctx context.Context) error {
	records, err := d.controller.Settle(ctx)
	for _, record := range records {
		if juju.Unit(record.Unit).App() == d.app.Name() {
			d.spent.add(record)
		}
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, lastLogLines(d.model))
	}
	return nil
}

func lastLogLines(model *jujutest.Model) string {
	entries := model.Log(0)
	var lines []string
	for _, entry := range entries[max(0, len(entries)-20):] {
		lines = append(lines, entry.Unit+": "+entry.Message)
	}
	return strings.Join(lines, "\n")
}

// partner is an application on the other side of a relation.
type partner struct {
	*jujutest.Application
	relation *jujutest.Relation
}

// relate deploys a charm n times, relates each to the endpoint, and settles.
func (d *deployment) relate(ctx context.Context, endpoint string, charm *jujutest.Charm, n int) ([]partner, error) {
	partners := make([]partner, n)
	for i := range partners {
		d.partners++
		app, err := d.model.Deploy(charm, jujutest.DeployOptions{Name: charm.Name() + "-n" + strconv.Itoa(d.partners)})
		if err != nil {
			return nil, err
		}
		relation, err := d.model.Integrate(d.app.Name()+":"+endpoint, app.Name())
		if err != nil {
			return nil, err
		}
		partners[i] = partner{app, relation}
	}
	return partners, d.settle(ctx)
}

// relatePlayed is relate for a charm without code that requires one interface.
func (d *deployment) relatePlayed(ctx context.Context, endpoint, iface string, n int) ([]partner, error) {
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: client, summary: s, description: d, requires: {wanted: "+iface+"}}"), nil)
	if err != nil {
		return nil, err
	}
	return d.relate(ctx, endpoint, charm, n)
}

func (d *deployment) relateIssuers(ctx context.Context, n int) error {
	charm, err := jujutest.NewCharm(os.DirFS(filepath.Join(d.lab.root, "charm", "issuer")), issuer.New(kube.FromEnvironment))
	if err != nil {
		return err
	}
	partners, err := d.relate(ctx, d.endpoint, charm, n)
	if err != nil {
		return err
	}
	for _, p := range partners {
		if certificatesIn(p.relation.AppData(p.Application)) == 0 {
			return fmt.Errorf("no certificate was issued; the unit is %s", d.app.Leader().Info().Status)
		}
	}
	return nil
}

func (d *deployment) relateRequirers(ctx context.Context, n int) error {
	partners, err := d.relatePlayed(ctx, d.endpoint, "tls-certificates", n)
	if err != nil {
		return err
	}
	for _, p := range partners {
		bag, err := requestsBag(p.Name()+".example", d.requests)
		if err == nil {
			err = p.relation.SetUnitData(p.Leader(), bag)
		}
		if err != nil {
			return err
		}
	}
	if err := d.settle(ctx); err != nil {
		return err
	}
	for _, p := range partners {
		if got := certificatesIn(p.relation.AppData(d.app)); got != d.requests {
			return fmt.Errorf("%d of %d requests were answered; the unit is %s", got, d.requests, d.app.Leader().Info().Status)
		}
	}
	return nil
}

func (d *deployment) relateRoutes(ctx context.Context, n int) error {
	partners, err := d.relatePlayed(ctx, "ingress", "ingress", n)
	if err != nil {
		return err
	}
	for _, p := range partners {
		if err := d.lab.cluster.StartBackend(ctx, d.model.Name(), p.Name(), 80); err != nil {
			return err
		}
		route := juju.Databag{"model": strconv.Quote(d.model.Name()), "name": strconv.Quote(p.Name()), "port": "80"}
		if err := p.relation.SetAppData(p.Application, route); err != nil {
			return err
		}
	}
	if err := d.settle(ctx); err != nil {
		return err
	}
	for _, p := range partners {
		if !strings.Contains(p.relation.AppData(d.app)["ingress"], "https://") {
			return fmt.Errorf("%s was given no HTTPS address; the unit is %s", p.Name(), d.app.Leader().Info().Status)
		}
	}
	return nil
}

// requestsBag is a requirer's databag with n requests for names in a domain.
// The key is RSA-2048, as most requirers' are.
func requestsBag(domain string, n int) (juju.Databag, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	type entry struct {
		Request string `json:"certificate_signing_request"`
		CA      bool   `json:"ca"`
	}
	entries := make([]entry, n)
	for i := range entries {
		name := fmt.Sprintf("host-%d.%s", i, domain)
		template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}}
		der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
		if err != nil {
			return nil, err
		}
		entries[i].Request = strings.TrimSpace(pki.EncodeRequest(&x509.CertificateRequest{Raw: der}))
	}
	list, err := json.Marshal(entries)
	return juju.Databag{"certificate_signing_requests": string(list)}, err
}

// certificatesIn counts the answers in a provider's databag.
func certificatesIn(bag juju.Databag) int {
	var entries []json.RawMessage
	if json.Unmarshal([]byte(bag["certificates"]), &entries) != nil {
		return 0
	}
	return len(entries)
}
