// Hello is a charm that asks a gateway for ingress, and shows in its status
// what each of its relations gave it.
package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/gatewayinfo"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func main() { juju.Main(charm) }

type config struct {
	Port        int    `json:"port"`
	StripPrefix bool   `json:"strip-prefix"`
	Prefix      string `json:"prefix"`
	Rewrite     string `json:"rewrite"`
	AuthPort    int    `json:"auth-port"`
}

func charm(ctx context.Context, h *juju.Hook) error {
	var c config
	if err := h.Config(ctx, &c); err != nil {
		return err
	}
	// Each step runs, whatever became of the others.
	return cmp.Or(askForIngress(ctx, h, c), offerAuth(ctx, h, c), showGateway(ctx, h), showCAs(ctx, h),
		h.SetPorts(ctx, juju.Port{Number: c.Port}, juju.Port{Number: c.AuthPort})) // Juju puts them on the Service
}

func askForIngress(ctx context.Context, h *juju.Hook, c config) error {
	options := ingress.Options{
		Port: c.Port, StripPrefix: c.StripPrefix,
		Prefix: strings.TrimSpace(c.Prefix), Rewrite: strings.TrimSpace(c.Rewrite),
	}
	answer, err := ingress.Requirer{Endpoint: "ingress"}.Ask(ctx, h, options)
	switch {
	case err != nil:
		return err
	case !answer.Related:
		h.Report(juju.Active("no ingress"))
	case options.Prefix != "":
		h.Report(juju.Active("asked for %s", options.Prefix))
	case answer.URL == "":
		h.Report(juju.Waiting("waiting for a URL from the gateway"))
	default:
		h.Report(juju.Active("serving at %s", answer.URL))
	}
	return nil
}

func offerAuth(ctx context.Context, h *juju.Hook, c config) error {
	return ingressauth.Requirer{Endpoint: "ingress-auth"}.Ask(ctx, h, ingressauth.Service{
		Port:            c.AuthPort,
		RequestHeaders:  []string{"cookie", "authorization"},
		ResponseHeaders: []string{"kubeflow-userid"},
	})
}

func showGateway(ctx context.Context, h *juju.Hook) error {
	gateway, err := gatewayinfo.Requirer{Endpoint: "gateway-info"}.Gateway(ctx, h)
	switch {
	case gateway.Up:
		h.Report(juju.Active("gateway %s/%s is up", gateway.Namespace, gateway.Name))
	case gateway.Name != "":
		h.Report(juju.Active("gateway %s/%s is down", gateway.Namespace, gateway.Name))
	}
	return err
}

func showCAs(ctx context.Context, h *juju.Hook) error {
	certs, err := certtransfer.Requirer{Endpoint: "receive-ca-cert"}.Certificates(ctx, h)
	var names []string
	for _, cert := range certs {
		names = append(names, cert.Subject.CommonName)
	}
	if len(names) > 0 {
		h.Report(juju.Active("trusts %s", strings.Join(names, ", ")))
	}
	return err
}
