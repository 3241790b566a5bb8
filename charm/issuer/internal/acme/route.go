package acme

import (
	"context"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// endpoint is where the charm asks for the challenges to be routed to it.
const endpoint = "acme-challenge"

// routeDelay is how long a gateway gets to act on a change, before the CA tries it.
const routeDelay = 5 * time.Second

// A Route is how challenges reach the leader, which alone answers them. Juju's
// own Service leads to every unit, so it serves only while there is one.
type Route struct {
	// Relation is one more than the id of the acme-challenge relation, or 0 without one.
	Relation juju.RelationID `json:"relation,omitempty"`
	Port     int             `json:"port,omitempty"`
	// Pod is set while the charm keeps a Service of its own, which selects that pod.
	Pod string `json:"pod,omitempty"`
	// Since is when the gateway was first seen to serve the route as it is now.
	Since time.Time `json:"since,omitzero"`
}

// askForRoute keeps the Service, the open port and the relation in step, and sets
// routeWait unless the gateway has answered.
func (b *Backend) askForRoute(ctx context.Context) error {
	h, route := b.Hook, &b.state.Route
	relations, err := h.Relations(ctx, endpoint)
	if err != nil {
		return err
	}
	if len(relations) == 0 {
		b.routeWait = juju.Blocked("the CA has no way to reach the issuer with its challenges; integrate %s:%s with gateway-tls:acme-challenge, or with another gateway's ingress", h.Unit.App(), endpoint)
		return b.reportOnly(Leave(ctx, b.Env, b.state))
	}
	goal, err := h.GoalState(ctx)
	if err != nil {
		return err
	}
	wanted, service := Route{Relation: relations[0].ID + 1, Port: b.options.Port, Since: route.Since}, h.Unit.App()
	var serviceErr error
	if len(goal.Units) > 1 {
		wanted.Pod, service = strings.ReplaceAll(string(h.Unit), "/", "-"), serviceName(h)
		serviceErr = b.applyService(ctx, wanted)
	} else {
		if err := b.reportOnly(removeService(ctx, b.Env, route)); err != nil {
			return err
		}
		wanted.Pod = route.Pod // until the Service has gone
	}
	if wanted != *route {
		*route = wanted
		route.Since = time.Time{}
	}
	if err := h.SetPorts(ctx, juju.Port{Number: wanted.Port}); err != nil {
		return err
	}
	answer, err := ingress.Requirer{Endpoint: endpoint}.Ask(ctx, h, ingress.Options{Service: service, Port: wanted.Port})
	statuses, err := juju.SplitStatuses(serviceErr, err)
	h.Report(statuses...)
	switch {
	case err != nil:
		return err
	case len(statuses) > 0:
		b.routeWait, route.Since = statuses[0], time.Time{}
	case answer.URL == "":
		b.routeWait, route.Since = juju.Waiting("waiting for %s to route the CA's challenges; on gateway-tls, use the endpoint acme-challenge", relations[0].RemoteApp), time.Time{}
	case route.Since.IsZero():
		route.Since = b.Now.UTC()
	}
	return nil
}

// reportOnly reports the statuses in err, which hold up no order.
func (b *Backend) reportOnly(err error) error {
	statuses, rest := juju.SplitStatuses(err)
	b.Hook.Report(statuses...)
	return rest
}

var serviceKind = kube.Kind{Versions: []string{"v1"}, Name: "Service", Resource: "services"}

func serviceName(h *juju.Hook) string {
	app := h.Unit.App()
	return strings.TrimRight(app[:min(len(app), 58)], "-") + "-acme"
}

// service is the part of a Kubernetes Service that the charm sets.
type service struct {
	Spec serviceSpec `json:"spec"`
}

type serviceSpec struct {
	Selector map[string]string `json:"selector"`
	Ports    []servicePort     `json:"ports"`
}

type servicePort struct {
	Name       string `json:"name"`
	Protocol   string `json:"protocol"`
	Port       int    `json:"port"`
	TargetPort int    `json:"targetPort"`
}

func (b *Backend) applyService(ctx context.Context, route Route) error {
	client, err := b.Connect()
	if err != nil {
		return err
	}
	_, err = client.Apply(ctx, serviceKind.New(client.Namespace, serviceName(b.Hook), service{serviceSpec{
		Selector: map[string]string{"statefulset.kubernetes.io/pod-name": route.Pod},
		Ports:    []servicePort{{Name: "http", Protocol: "TCP", Port: route.Port, TargetPort: route.Port}},
	}}))
	return err
}

func removeService(ctx context.Context, env backend.Env, route *Route) error {
	if route.Pod == "" {
		return nil
	}
	err := DeleteService(ctx, env)
	// A charm without trust has made no Service, or can no longer delete it.
	if err == nil || errors.Is(err, errors.Forbidden) {
		route.Pod = ""
		return nil
	}
	return err
}

// DeleteService deletes the Service that selects the leader, if there is one.
func DeleteService(ctx context.Context, env backend.Env) error {
	client, err := env.Connect()
	if err != nil {
		return err
	}
	object, err := client.Get(ctx, serviceKind, client.Namespace, serviceName(env.Hook))
	if errors.Is(err, errors.NotFound) || err == nil && !client.Owns(object) {
		return nil
	}
	if err != nil {
		return err
	}
	return client.Delete(ctx, object)
}

// Leave closes the port and deletes the Service, once no challenge can come.
func Leave(ctx context.Context, env backend.Env, state *State) error {
	if state.Route == (Route{}) {
		return nil
	}
	if err := env.Hook.SetPorts(ctx); err != nil {
		return err
	}
	err := removeService(ctx, env, &state.Route)
	state.Route = Route{Pod: state.Route.Pod}
	return err
}

// Introduce is a follower's part: some gateways wait for every unit's host name.
func Introduce(ctx context.Context, h *juju.Hook) error {
	// Only the leader's request names the port.
	_, err := ingress.Requirer{Endpoint: endpoint}.Ask(ctx, h, ingress.Options{Port: 1})
	return err
}
