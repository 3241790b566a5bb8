package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// The actions that find out why a site is down.
const (
	routesAction = "show-routes"
	checkAction  = "check-gateway"
)

// requireApplied says why this hook cannot describe the cluster to an action, or gives "".
func (r *run) requireApplied(ctx context.Context, action *juju.Action) (refusal string, err error) {
	leads, err := r.hook.IsLeader(ctx)
	switch {
	case !leads:
		return fmt.Sprintf("only the leader reads the cluster; run: juju run %s/leader %s", r.hook.Unit.App(), action.Name), err
	case r.applied == nil, r.applied.client.Outage() != nil:
		return "the gateway's state is not known: " + cmp.Or(r.problems(), fmt.Sprint(r.failure)), nil
	}
	return "", nil
}

// routeReport is one entry in the result of show-routes.
type routeReport struct {
	Application string `json:"application"`
	URL         string `json:"url,omitempty"`
	Backend     string `json:"backend,omitempty"`
	State       string `json:"state"`
}

func (r *run) showRoutes(ctx context.Context, action *juju.Action) error {
	if refusal, err := r.requireApplied(ctx, action); refusal != "" {
		return cmp.Or(err, action.Fail(ctx, "%s", refusal))
	}
	g, routes := r.applied.gateway, map[string]routeReport{}
	for _, request := range r.applied.Requests.Routes {
		report := routeReport{Application: request.Relation.RemoteApp, State: r.routeState(request)}
		if to := request.Route; request.State == ingress.Ready {
			report.Backend = fmt.Sprintf("%s://%s", to.Scheme, net.JoinHostPort(to.Service+"."+to.Namespace, strconv.Itoa(to.Port)))
		}
		report.URL = strings.Join(urlsOf(g, model.OriginOf(request.Relation)), " ")
		routes[resultKey(routes, report.Application)] = report
	}
	results := struct {
		Result string                 `json:"result,omitempty"`
		Routes map[string]routeReport `json:"routes"`
	}{Routes: routes}
	if len(routes) == 0 {
		results.Result = "there are no routes; integrate an application on " + ingressEndpoint
	}
	return action.SetResults(ctx, results)
}

func urlsOf(g model.Gateway, origin model.Origin) (urls []string) {
	for _, route := range g.Routes {
		if route.Origin() == origin && !route.Repeated && g.BaseURL(route) != "" {
			urls = append(urls, g.BaseURL(route)+route.Prefix)
		}
	}
	return urls
}

// routeState gives the route's own trouble before the whole gateway's, and a mere
// note on the route only if there is no trouble.
func (r *run) routeState(request ingress.Request) string {
	origin := model.OriginOf(request.Relation)
	own := r.messages(func(c model.Condition) bool { return c.Route == origin && c.Level != juju.LevelActive })
	shared := r.messages(func(c model.Condition) bool {
		return c.Reason == model.Unreachable || c.Reason == model.Closed || c.Reason == model.BackendRootsExpired && request.Route.Scheme == ingress.HTTPS
	})
	ofHost := r.hostTrouble(origin)
	switch {
	case own != "":
		return own
	case request.State == ingress.Unreadable:
		return fmt.Sprintf("unknown: %v", request.Err)
	case request.State != ingress.Ready:
		return "waiting for the application to ask for a route"
	case shared != "":
		return shared
	case ofHost != "":
		return "not served: " + ofHost
	case !r.applied.gateway.Open(), r.applied.unwritten(origin), !r.applied.outcome.GatewaysReady:
		return "not served: " + r.problems()
	}
	ofListeners := r.messages(func(c model.Condition) bool {
		return c.Reason == model.PortConflict || c.Reason == model.NotProgrammed && c.Route == "" && c.Level != juju.LevelActive
	})
	notes := r.messages(func(c model.Condition) bool { return c.Route == origin })
	return cmp.Or(ofListeners, notes, "serving")
}

// unwritten reports whether the cluster lacks the planned form of a relation's route.
func (a *applied) unwritten(origin model.Origin) bool {
	return slices.ContainsFunc(a.gateway.Routes, func(route model.Route) bool {
		return route.Origin() == origin && !a.outcome.Routed[inventory.RouteID{Origin: origin, Host: route.Host}]
	})
}

// hostTrouble says why one of a relation's hosts has no certificate that clients take.
func (r *run) hostTrouble(origin model.Origin) string {
	g := r.applied.gateway
	for _, route := range g.Routes {
		if route.Origin() != origin || route.Repeated {
			continue
		}
		site := g.Site(route.Host)
		certificate := r.certificates.Of(certifiedHost(site))
		reported := r.messages(func(c model.Condition) bool { return c.Host != "" && c.Host == g.HostOf(route) })
		switch served, _ := certificate.Serving(); {
		case reported != "":
			return reported
		case !site.Routed():
			return cmp.Or(site.Host, "the gateway") + " has no certificate, and plain HTTP is off"
		case site.HTTPS() && !served.Good:
			return cmp.Or(served.Status.Message, "its certificate is not valid")
		}
	}
	return ""
}

// certifiedHost returns the host of the certificate that a site serves.
func certifiedHost(site model.Site) string {
	if site.Secret == "" {
		return ""
	}
	return site.Host
}

// messages joins the messages of some of the hook's conditions.
func (r *run) messages(include func(model.Condition) bool) string {
	return joinMessages(r.conditions, include)
}

// joinMessages gives each message once.
func joinMessages(conditions []model.Condition, include func(model.Condition) bool) string {
	var messages []string
	for _, c := range conditions {
		if c.Message != "" && include(c) && !slices.Contains(messages, c.Message) {
			messages = append(messages, c.Message)
		}
	}
	return strings.Join(messages, "; ")
}

var notInKeys = regexp.MustCompile(`[^a-z0-9]+`)

// resultKey turns a name into a key that Juju accepts and that results does not have yet.
func resultKey[T any](results map[string]T, name string) string {
	base := cmp.Or(strings.Trim(notInKeys.ReplaceAllString(strings.ToLower(name), "-"), "-"), "unnamed")
	key := base
	for n := 2; ; n++ {
		if _, taken := results[key]; !taken {
			return key
		}
		key = fmt.Sprintf("%s-%d", base, n)
	}
}
