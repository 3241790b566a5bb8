package ingress

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/internal/sdi"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Options say what a [Requirer] asks for. Only Port is required.
type Options struct {
	// Service is the Kubernetes Service in the charm's model that gets the
	// requests. The default is the one Juju makes for the application.
	Service string
	Port    int
	// Scheme is what the Service speaks. The default is HTTP, which is all
	// that Kubeflow's form allows.
	Scheme Scheme
	// StripPrefix removes the prefix from the path that the Service sees.
	StripPrefix bool

	// Prefix, if set, selects Kubeflow's form and is the start of the paths
	// to route. Otherwise the request is in version 2 of Traefik's.
	Prefix string
	// Rewrite replaces Prefix in the path that the Service sees.
	Rewrite string
}

// Answer is what the providers have said to a [Requirer].
type Answer struct {
	// Related is whether there is a provider at all.
	Related bool
	// URL is where the application is served. It is empty until the provider
	// says, which in Kubeflow's form it never does.
	URL string
}

// Requirer is the application's side.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
}

// Ask makes the request on every relation, and returns the first URL given.
// Call it on every unit: Traefik waits until each has named its host.
//
// Unusable options leave the earlier request standing. They, and unusable data
// from a provider, give an error that matches errors.NotValid and is a blocked
// [juju.Status], so the charm can simply return it.
func (r Requirer) Ask(ctx context.Context, h *juju.Hook, options Options) (Answer, error) {
	app, unit, err := options.encode(h.Unit, h.Model.Name)
	if err != nil {
		return Answer{}, field.Blocked("cannot ask for ingress: %v", err)
	}
	relations, err := h.Relations(ctx, r.Endpoint)
	answer := Answer{Related: len(relations) > 0}
	for _, relation := range relations {
		sendErr := send(ctx, h, relation, app, unit)
		url, readErr := readAnswer(ctx, relation, options)
		answer.URL, err = cmp.Or(answer.URL, url), cmp.Or(err, sendErr, readErr)
	}
	return answer, err
}

func send(ctx context.Context, h *juju.Hook, relation *juju.Relation, app, unit juju.Databag) error {
	if len(unit) > 0 {
		if err := relation.SetUnitData(ctx, unit); err != nil {
			return err
		}
	}
	return leader.SetAppData(ctx, h, relation, app)
}

func readAnswer(ctx context.Context, relation *juju.Relation, options Options) (string, error) {
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return "", err
	}
	var url string
	if options.Prefix == "" {
		url, err = decodeURL(theirs)
	} else {
		_, err = kubeflowVersions().Agree(theirs)
	}
	if err != nil {
		return "", field.Blocked("cannot use ingress from %s: %v", relation.RemoteApp, err)
	}
	return url, nil
}

func (o Options) route(app, model string) (Route, error) {
	route := traefikRoute(model, cmp.Or(o.Service, app), o.Port, o.Scheme, o.StripPrefix)
	switch {
	case o.Prefix == "" && o.Rewrite != "":
		return Route{}, field.Invalid("rewrite needs a prefix")
	case o.Prefix == "":
		return route, route.validate()
	case route.Scheme != HTTP:
		return Route{}, field.Invalid("a prefix selects Kubeflow's form, whose only scheme is http")
	case o.StripPrefix && cmp.Or(o.Rewrite, "/") != "/":
		return Route{}, field.Invalid("strip the prefix or rewrite it, not both")
	case o.StripPrefix:
		o.Rewrite = "/"
	}
	route.Form, route.Prefix, route.Rewrite = KubeflowV2, o.Prefix, cmp.Or(o.Rewrite, o.Prefix)
	return route, route.validate()
}

// encode returns the application's and the unit's data. The keys of the form
// not in use are emptied, so a request can change form.
func (o Options) encode(self juju.Unit, model string) (app, unit juju.Databag, err error) {
	route, err := o.route(self.App(), model)
	if err != nil {
		return nil, nil, err
	}
	app = juju.Databag{sdi.VersionsKey: "", sdi.DataKey: "", modelKey: "", nameKey: "", portKey: "", schemeKey: "", stripKey: ""}
	if !route.Form.IsTraefik() {
		app[sdi.VersionsKey] = kubeflowVersions().String()
		app[sdi.DataKey], err = encodeKubeflow(route)
		return app, nil, err
	}
	encodeTraefik(route, app)
	pod := strings.ReplaceAll(string(self), "/", "-")
	host := pod + "." + self.App() + "-endpoints." + model + ".svc.cluster.local"
	return app, juju.Databag{hostKey: strconv.Quote(host)}, nil
}
