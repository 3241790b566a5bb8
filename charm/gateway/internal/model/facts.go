package model

import (
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/forwardauth"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Facts is everything that a plan depends on.
type Facts struct {
	// App is the charm's application.
	App      string
	Config   config.Config
	Platform Platform
	Live     Live
	Requests Requests
	// Certificates has an entry for each certificate that is wanted.
	Certificates Certificates
}

// Requests is what related applications ask for.
type Requests struct {
	Routes      []ingress.Request
	Auth        []ingressauth.Request
	ForwardAuth []forwardauth.Offer
	// ClientRoots and BackendRoots are zero while nothing needs them.
	ClientRoots, BackendRoots Roots
	// Challenges are the requests on [ChallengeEndpoint].
	Challenges []ingress.Request
	// Incomplete is whether some application's route could not be read.
	Incomplete bool
	// Undecided marks the relations that this unit cannot read, or cannot see and
	// does not know to have ended. Their objects stay as they are.
	Undecided map[Origin]bool
}

// Without returns the requests as if some ingress relations could not be read.
func (r Requests) Without(unread map[Origin]juju.Status) Requests {
	r.Routes, r.Undecided = slices.Clone(r.Routes), maps.Clone(r.Undecided)
	for i, request := range r.Routes {
		origin := OriginOf(request.Relation)
		if why, isUnread := unread[origin]; isUnread {
			r.Routes[i].State, r.Routes[i].Err = ingress.Unreadable, why
			r.Undecided[origin], r.Incomplete = true, true
		}
	}
	return r
}

// Platform is what a renderer has learned about the proxy behind a layout.
type Platform struct {
	HTTP, HTTPS Port
	// Addresses is empty until the load balancer has one. AddressFrom names the
	// object that gives them.
	Addresses   pki.Names
	AddressFrom string
	Can         Abilities
	// CannotAuthenticate is set while the cluster lacks something that checking requests needs.
	CannotAuthenticate *Condition
	// UnreadBackends says, for a relation, why its route cannot be made in this hook.
	UnreadBackends map[Origin]juju.Status
}

// Port is one of the gateway's two ports.
type Port struct {
	// Number is the listener's, and Public the one that clients connect to.
	Number, Public int32
	// Taken is set if someone else has the port and the charm does not.
	Taken *Condition
}

// Live is what the charm's objects in the cluster do now.
type Live struct {
	// Sites holds what the Gateways record. It is empty without a Gateway.
	Sites   []LiveSite
	Secrets []StoredSecret
	Routes  []LiveRoute
	// Auth holds the service that each relation's filter asks.
	Auth map[Origin]Auth
	// Exempt is as in [Gateway].
	Exempt map[Origin][]string
	// Roots holds the CA certificates in use, by endpoint.
	Roots map[string]Roots
}

// Certificates returns the certificates that the Secrets hold.
func (l Live) Certificates() (all Certificates) {
	for _, secret := range l.Secrets {
		if chain := secret.Pair().Chain; len(chain) > 0 && all.Of(secret.Host).Files == nil {
			all = append(all, Certificate{Host: secret.Host, Sources: []Origin{secret.Source}, Source: secret.Source, Chain: chain, Files: secret.Files})
		}
	}
	return all
}

// LiveSite is how a host is served now. Its JSON is a stored format.
type LiveSite struct {
	Host string `json:"host"`
	// Source is set if the host has had HTTPS from it.
	Source Origin `json:"source,omitempty"`
	// PlainText is whether it has applications' routes on HTTP.
	PlainText bool `json:"plainText,omitempty"`
	// OnlyDefault is whether the default certificate serves it, and none of its own.
	OnlyDefault bool `json:"onlyDefault,omitempty"`
	// Holder is the ingress relation that has the host, if it is a subdomain.
	Holder Origin `json:"holder,omitempty"`
}

// LiveRoute is a route in the cluster.
type LiveRoute struct {
	Origin                  Origin
	Namespace, Host, Prefix string
	Challenge               bool
}

// StoredSecret is a TLS Secret in the cluster.
type StoredSecret struct {
	Host   string
	Source Origin
	Files  Files
	// Holder is as in [LiveSite].
	Holder Origin
}

// Files is the content of a Secret, by file name.
type Files = map[string][]byte

// Pair returns the zero Pair if the Secret has been damaged.
func (s StoredSecret) Pair() pki.Pair {
	crt, key := string(s.Files["tls.crt"]), string(s.Files["tls.key"])
	pair, err := pki.ParsePair(crt, key, string(s.Files["ca.crt"]))
	if err != nil {
		pair, _ = pki.ParsePair(crt, key, "")
	}
	return pair
}

// Certificate is one that the gateway should serve.
type Certificate struct {
	// Host is empty for the default certificate.
	Host string
	// Sources lists where it may come from, in order of precedence.
	Sources []Origin
	// UsesDefault is whether a host has no sources because the default
	// certificate covers it, or is about to.
	UsesDefault bool
	// Unavailable is whether there may be a pair that cannot be served now.
	Unavailable bool
	// ProviderUnrelated is whether the host names a provider that is not related.
	ProviderUnrelated bool

	// Source, Chain and Files describe the pair to serve. They are zero without one.
	Source Origin
	Chain  pki.Chain
	Files  Files
}

// Withheld returns the certificate without its pair, for when that cannot be served.
func (c Certificate) Withheld() Certificate {
	return Certificate{Host: c.Host, Sources: c.Sources, Unavailable: true}
}

// Certificates holds at most one for each host.
type Certificates []Certificate

// Of returns a host's certificate, or one without sources.
func (all Certificates) Of(host string) Certificate {
	for _, c := range all {
		if c.Host == host {
			return c
		}
	}
	return Certificate{Host: host}
}
