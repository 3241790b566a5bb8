// Package gatewayinfo implements both sides of the istio-gateway-info
// interface, which tells charms that make their own routes, such as KServe's,
// which Gateway to attach them to.
//
// Call the methods in every hook, on every unit. They leave to the leader what
// is the leader's, and write only what changed.
package gatewayinfo

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Gateway identifies a Gateway object. The zero value means none.
type Gateway struct {
	Name      string
	Namespace string
	// Up is whether the Gateway exists and can be reached.
	Up bool
}

const (
	nameKey      = "gateway_name"
	namespaceKey = "gateway_namespace"
	upKey        = "gateway_up"
)

func (g Gateway) validate() error {
	return cmp.Or(field.Subdomain(nameKey, g.Name), field.Label(namespaceKey, g.Namespace))
}

func encode(g Gateway) (juju.Databag, error) {
	if g == (Gateway{}) {
		return juju.Databag{nameKey: "", namespaceKey: "", upKey: ""}, nil
	}
	return juju.Databag{nameKey: g.Name, namespaceKey: g.Namespace, upKey: strconv.FormatBool(g.Up)}, g.validate()
}

func decode(theirs juju.Databag) (Gateway, error) {
	g := Gateway{Name: strings.TrimSpace(theirs[nameKey]), Namespace: strings.TrimSpace(theirs[namespaceKey])}
	if g == (Gateway{}) {
		return g, nil
	}
	// Providers from before gateway_up spoke only of a Gateway that was up.
	up, err := field.ParseBool(upKey, theirs[upKey], true)
	if err := cmp.Or(g.validate(), err); err != nil {
		return Gateway{}, err
	}
	g.Up = up
	return g, nil
}

// Provider is the gateway's side.
type Provider struct {
	// Endpoint is the name under "provides" in the charm's metadata.
	Endpoint string
}

// Publish describes the Gateway on every relation; the zero value withdraws it.
// It does nothing on a follower. A relation that cannot be read holds up no
// other. A name that Kubernetes would refuse gives errors.NotValid.
func (p Provider) Publish(ctx context.Context, h *juju.Hook, gateway Gateway) error {
	ours, err := encode(gateway)
	if err != nil {
		return fmt.Errorf("cannot publish on %s: %w", p.Endpoint, err)
	}
	if leader, err := h.IsLeader(ctx); err != nil || !leader {
		return err
	}
	relations, err := h.Relations(ctx, p.Endpoint)
	for _, relation := range relations {
		err = cmp.Or(err, relation.SetAppData(ctx, ours))
	}
	return err
}

// Requirer is the side that wants to know.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
}

// Gateway returns the Gateway of the oldest relation that names one, or the
// zero value if none does. Unusable data gives an error that matches
// errors.NotValid and is a blocked [juju.Status], so the charm can simply
// return it.
func (r Requirer) Gateway(ctx context.Context, h *juju.Hook) (Gateway, error) {
	relations, err := h.Relations(ctx, r.Endpoint)
	for _, relation := range relations {
		theirs, err := relation.RemoteAppData(ctx)
		if err != nil {
			return Gateway{}, err
		}
		gateway, err := decode(theirs)
		if err != nil {
			return Gateway{}, field.Blocked("cannot use the gateway from %s: %v", relation.RemoteApp, err)
		}
		if gateway != (Gateway{}) {
			return gateway, nil
		}
	}
	return Gateway{}, err
}
