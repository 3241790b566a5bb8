package certs

import (
	"slices"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// want is a certificate to obtain.
type want struct {
	host string
	// names are those that the operator's own certificate must cover.
	names pki.Names
	// secret holds the operator's own certificate.
	secret juju.SecretID
	// related is whether a provider is asked, and provider the only one that is.
	related  bool
	provider string
	// asBefore is whether only to keep and renew the earlier request.
	asBefore bool
	// usesDefault is whether the default certificate makes one for the host needless.
	usesDefault bool
}

// requestID is empty for the default certificate.
func requestID(host string) string {
	if host == "" {
		return ""
	}
	return config.HostID(host)
}

// ownOrigin names the option that holds the operator's own certificate.
func (w want) ownOrigin() model.Origin {
	if w.host == "" {
		return model.UserSecret
	}
	return model.HostSecret
}

// label names the option with the operator's own certificate, for a message.
func (w want) label() string {
	if w.host == "" {
		return string(model.UserSecret)
	}
	return "the secret of " + w.host + " in hosts"
}

func (s Syncer) defaultWant() want {
	sites := s.Config.Sites
	return want{names: sites.Names, secret: s.Config.UserSecret, related: !sites.Names.IsEmpty() || sites.CertifiesAddress()}
}

// hostWants needs the names of the operator's own default certificate, if there is one.
func (s Syncer) hostWants(ownDefault pki.Names) (wants []want) {
	covered := func(host model.Host) bool { return !host.NamesSource() && s.coveredByDefault(host.Name, ownDefault) }
	for _, host := range s.Hosts {
		// A wildcard with its own certificate would answer for the names under it.
		shadowed := slices.ContainsFunc(s.Hosts, func(other model.Host) bool { return model.Matches(other.Name, host.Name) && !covered(other) })
		names, _ := pki.ParseNames(host.Name) // it has been checked
		w := want{host: host.Name, names: names, secret: host.Secret, provider: host.Provider, usesDefault: covered(host) && !shadowed}
		w.related = !w.usesDefault && w.secret == ""
		wants = append(wants, w)
	}
	return wants
}

// coveredByDefault reports whether the default certificate covers a host or is
// about to. A host keeps a certificate that it has until the default one does.
func (s Syncer) coveredByDefault(host string, ownDefault pki.Names) bool {
	if config.Covers(ownDefault, host) || s.Live == nil && config.Covers(s.Config.Sites.Names, host) {
		return true
	}
	if !config.Covers(s.Config.Sites.Names, host) {
		return false
	}
	hasOwn := slices.ContainsFunc(s.Live.Secrets, func(secret model.StoredSecret) bool { return secret.Host == host })
	return !hasOwn || config.Covers(config.SitesOf(s.Live.Certificates().Of("").Chain).Names, host)
}

// requests returns what to ask the providers for.
func (s Syncer) requests(wants []want) (requests []tlscerts.Request) {
	if s.Config.AsBefore {
		return []tlscerts.Request{{RenewAt: s.Config.Request.RenewAt}} // the others are kept unlisted
	}
	for _, w := range wants {
		request := s.Config.Request
		request.ID, request.Names, request.Provider = requestID(w.host), w.names, w.provider
		if w.host == "" {
			request.PreferredName = s.Config.Sites.Hostname
		}
		if w.host == "" && request.Names.IsEmpty() {
			request.Names = s.Addresses // still "as before" if there are none
		}
		if w.asBefore {
			request = tlscerts.Request{ID: request.ID, RenewAt: request.RenewAt}
		}
		if w.related {
			requests = append(requests, request)
		}
	}
	return requests
}

// keptWants returns the hosts that are not among wants but still have a
// certificate, because the hook cannot tell whether they are wanted.
func (s Syncer) keptWants(wants []want, states []tlscerts.State) (kept []want) {
	add := func(host string) {
		if !slices.ContainsFunc(slices.Concat(wants, kept), func(w want) bool { return w.host == host }) {
			kept = append(kept, want{host: host, related: true})
		}
	}
	for _, state := range states {
		names := config.SitesOf(state.Pair.Chain).Names
		if state.Pending != nil {
			names = pki.RequestNames(state.Pending)
		}
		for _, name := range names.Strings() {
			if requestID(name) == state.RequestID {
				add(name)
			}
		}
	}
	if s.Live != nil && s.unsure() {
		for _, secret := range s.Live.Secrets {
			add(secret.Host)
		}
	}
	return kept
}

// unsure reports whether a certificate that is not asked for may still be wanted.
func (s Syncer) unsure() bool { return s.Config.AsBefore || s.HostsUndecided || s.Live == nil }
