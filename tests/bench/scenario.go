package main

import (
	"fmt"
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// role is what a charm does in a scenario, and so what it is related to.
type role int

const (
	// alone is a charm with no tls-certificates endpoint.
	alone role = iota
	// requirer has a certificate from tls-issuer on each relation.
	requirer
	// provider has answered the requests of each relation.
	provider
	// gateway is gateway-tls with a certificate. Its relations are ingress routes.
	gateway
)

// workload is the size and shape of a charm's model.
type workload struct {
	role      role
	relations int
	// requests is the number on each relation of a provider.
	requests int
	// kind is gateway-tls's gateway-kind.
	kind string
	// oneByOne is set if adding the relations is measured, and not a settled hook.
	oneByOne bool
}

// The workloads that the goals speak of.
func oneCertificate() workload  { return workload{role: requirer, relations: 1} }
func tenCertificates() workload { return workload{role: provider, relations: 1, requests: 10} }

// tenRequirers is tenCertificates at its dearest: a relation for each.
func tenRequirers() workload { return workload{role: provider, relations: 10, requests: 1} }

func (w workload) String() string {
	if w.oneByOne {
		return "bringing up " + count(w.relations, "relation")
	}
	switch w.role {
	case requirer:
		return count(w.relations, "relation")
	case provider:
		return count(w.relations*w.requests, "certificate") + " on " + count(w.relations, "relation")
	case gateway:
		return w.kind + ", " + count(w.relations, "route")
	}
	return "no relations"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// scenario is one charm under one workload: a row of the report.
type scenario struct {
	charm, path string
	// endpoint is the charm's tls-certificates endpoint.
	endpoint string
	// peer marks a charm from outside this project.
	peer bool
	workload
}

func (s scenario) String() string { return s.charm + ": " + s.workload.String() }

func ownScenarios(charms archives, scale int) []scenario {
	var scenarios []scenario
	add := func(charm, path string, workloads ...workload) {
		for _, w := range workloads {
			scenarios = append(scenarios, scenario{charm: charm, path: path, endpoint: "certificates", workload: w})
		}
	}
	scaled := func(w workload) workload {
		w.relations *= scale
		return w
	}
	oneRoute := workload{role: gateway, kind: "istio", relations: 1}
	add("requirer", charms.requirer, oneCertificate(), scaled(oneCertificate()))
	add("tls-issuer", charms.issuer, tenCertificates(), scaled(tenCertificates()), tenRequirers())
	add("gateway-tls", charms.gateway,
		workload{role: gateway, kind: "istio"}, workload{role: gateway, kind: "gateway-api"}, oneRoute, scaled(oneRoute))
	return scenarios
}

// peerScenarios gives another charm the smaller workloads of its role. One that
// both provides and requires certificates is taken as a provider.
func peerScenarios(path string) ([]scenario, error) {
	charm, err := charmfile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use the peer %q: %w", path, err)
	}
	endpoints := charm.Meta.Endpoints()
	find := func(role charmfile.Role) int {
		return slices.IndexFunc(endpoints, func(e charmfile.Endpoint) bool {
			return e.Interface == "tls-certificates" && e.Role == role
		})
	}
	endpoint, workloads := "", []workload{{role: alone}}
	if i := find(charmfile.Provider); i >= 0 {
		endpoint, workloads = endpoints[i].Name, []workload{tenCertificates()}
		if limit := endpoints[i].Limit; limit == 0 || limit >= tenRequirers().relations {
			workloads = append(workloads, tenRequirers())
		}
	} else if i := find(charmfile.Requirer); i >= 0 {
		endpoint, workloads = endpoints[i].Name, []workload{oneCertificate()}
	}
	var scenarios []scenario
	for _, w := range workloads {
		scenarios = append(scenarios, scenario{charm: charm.Meta.Name, path: path, endpoint: endpoint, peer: true, workload: w})
	}
	return scenarios, nil
}
