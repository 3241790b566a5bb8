package model

import (
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// A Condition is one thing to tell the operator. The status and the log are
// made from a hook's conditions.
type Condition struct {
	Reason Reason
	juju.Status
	// Route is the ingress relation that it is about, if it is about only one.
	Route Origin
	// Host is the name whose clients are not served, if it is about only one.
	Host string
	// Recheck is when to look again at what is still starting. It is zero otherwise.
	Recheck time.Time
}

// Reason classifies a [Condition], for code and logs.
type Reason string

// The reasons.
const (
	Serving       Reason = "Serving"
	StandingBy    Reason = "StandingBy"
	InvalidOption Reason = "InvalidOption"
	NoCertificate Reason = "NoCertificate"
	NoAddress     Reason = "NoAddress"
	// CertificateState is how a certificate stands, if neither of the next two applies.
	CertificateState Reason = "CertificateState"
	// ProviderState is how a request to a provider stands, which has alerts of its own.
	ProviderState Reason = "ProviderState"
	// ExpiresSoon is for a certificate near its end that only the operator can replace.
	ExpiresSoon Reason = "ExpiresSoon"
	// Closed means that no request is let through, because a security demand
	// cannot be met.
	Closed          Reason = "Closed"
	Authenticated   Reason = "Authenticated"
	ClientsVerified Reason = "ClientsVerified"
	RouteRefused    Reason = "RouteRefused"
	BackendTLS      Reason = "BackendTLS"
	// BackendRootsExpired means that no backend that speaks HTTPS can be verified.
	BackendRootsExpired Reason = "BackendRootsExpired"
	// PortConflict means that someone else's Gateway claims one of our ports.
	PortConflict Reason = "PortConflict"
	// HostConflict means that clients of one of our names may reach someone else's Gateway.
	HostConflict Reason = "HostConflict"
	// NoApplication means that a host has no application's route.
	NoApplication Reason = "NoApplication"
	// PlainTextRoute means that someone else's route goes against require-tls.
	PlainTextRoute Reason = "PlainTextRoute"
	// NotProgrammed means that a proxy does not serve some of the charm's objects.
	NotProgrammed Reason = "NotProgrammed"
	// Unreachable means that no client gets through the gateway, although it is open.
	Unreachable Reason = "Unreachable"
	// NoBackend means that a route leads to a Service or a port that does not exist.
	NoBackend Reason = "NoBackend"
	// Shadowed means that someone else's route takes the requests meant for ours.
	Shadowed Reason = "Shadowed"
	// Terminating means that a finalizer keeps a deleted object in the cluster.
	Terminating Reason = "Terminating"
	// Mutated means that the cluster stored something other than it was sent.
	Mutated Reason = "Mutated"
	// Exposed means that an object which must go could be neither deleted nor disabled.
	Exposed Reason = "Exposed"
	// CallFailed means that Juju or Kubernetes failed or refused a call.
	CallFailed Reason = "CallFailed"
)

// Active returns a condition that needs no action.
func (r Reason) Active(format string, args ...any) Condition {
	return r.With(juju.Active(format, args...))
}

// Waiting returns a condition that ends by itself.
func (r Reason) Waiting(format string, args ...any) Condition {
	return r.With(juju.Waiting(format, args...))
}

// Blocked returns a condition that the operator must end.
func (r Reason) Blocked(format string, args ...any) Condition {
	return r.With(juju.Blocked(format, args...))
}

// About marks a condition as that of one host.
func (c Condition) About(host string) Condition {
	c.Host = host
	return c
}

// AboutRoute marks a condition as that of one route.
func (c Condition) AboutRoute(route Route) Condition {
	c.Route = route.Origin()
	return c
}

// With gives a status this reason.
func (r Reason) With(status juju.Status) Condition { return Condition{Reason: r, Status: status} }

// WithEach gives several statuses this reason.
func (r Reason) WithEach(statuses []juju.Status) []Condition {
	conditions := make([]Condition, len(statuses))
	for i, status := range statuses {
		conditions[i] = r.With(status)
	}
	return conditions
}
