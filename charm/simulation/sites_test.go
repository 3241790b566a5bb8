package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A host is one entry of the option hosts, or one that routing-mode=subdomain implies.
type host struct {
	name, app string
	// provider is the only one that is asked. With own, none is.
	provider string
	own      bool
}

const tenants = "*.tenant.example"

// hostChoices are the values that the option hosts takes.
func hostChoices() [][]host {
	return [][]host{
		nil,
		{{name: "shop.example", app: web}},
		{{name: "shop.example", app: web, provider: ownCA}, {name: "api.example", app: api}},
		{{name: tenants, app: api, own: true}, {name: "shop.example", app: web, provider: rogue}},
		{{name: "b.example", app: api}, {name: "notes.example", app: notebook, provider: bridge}},
	}
}

func (w *world) hostsText(hosts []host) string {
	var text strings.Builder
	for _, h := range hosts {
		switch {
		case h.own:
			fmt.Fprintf(&text, "%q: {application: %s, secret: %q}\n", h.name, h.app, w.tenantSecret)
		case h.provider != "":
			fmt.Fprintf(&text, "%s: {application: %s, provider: %s}\n", h.name, h.app, h.provider)
		default:
			fmt.Fprintf(&text, "%s: %s\n", h.name, h.app)
		}
	}
	return text.String()
}

// allHosts includes a subdomain for each application that would get one if it were related.
func (w *world) allHosts() []host {
	hosts := slices.Clone(w.hosts)
	for _, app := range []string{web, api} {
		if w.text("routing-mode") == "subdomain" && !slices.ContainsFunc(w.hosts, func(h host) bool { return h.app == app }) {
			hosts = append(hosts, host{name: backendOf(app).prefix[1:] + "." + w.text("external-hostname"), app: app})
		}
	}
	return hosts
}

// names returns those that the default certificate is asked for, with the host of URLs first.
func (w *world) names() []string {
	names := strings.Fields(w.text("external-hostname"))
	for name := range strings.FieldsSeq(strings.ToLower(strings.TrimSuffix(w.text("csr-domain-name"), "."))) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// askedOf returns the providers that should get a host's request, related or not.
// The zero host is the default certificate's.
func (w *world) askedOf(h host) []string {
	switch {
	case h.own, h.name == "" && len(w.names()) == 0 && len(w.hosts) > 0:
		return nil
	case h.provider != "":
		return []string{h.provider}
	}
	return slices.DeleteFunc(providers(), func(name string) bool {
		return slices.ContainsFunc(w.hosts, func(other host) bool { return other.provider == name })
	})
}

// site is how a host should be served, by the manual, once all has settled.
type site struct {
	// host is the one in URLs, and names are those of its certificate.
	host   string
	names  []string
	secure bool
	// providers are the related ones that hold a request for it.
	providers []string
	// onDefault is whether it has no certificate but the default one.
	onDefault bool
}

func (w *world) siteOf(h host) site {
	live := slices.DeleteFunc(w.askedOf(h), func(name string) bool { return w.relations[name] == nil || name == farCA && w.suspended })
	if h.name != "" {
		s := site{host: strings.Replace(h.name, "*", h.app, 1), names: []string{h.name}, secure: h.own || len(live) > 0, providers: live}
		if general := w.siteOf(host{}); !h.own && h.provider == "" && slices.Contains(general.names, h.name) {
			s.names, s.secure, s.providers, s.onDefault = general.names, general.secure, nil, true
		}
		return s
	}
	s := site{names: w.names(), secure: len(live) > 0, providers: live}
	if len(s.names) == 0 {
		s.names = []string{usualAddress}
	}
	s.host = s.names[0]
	if w.text("tls-secret-id") != "" {
		s.secure, s.names, s.host = true, []string{"a.example", "b.example"}, cmp.Or(append(w.names(), "")[0], "a.example")
	}
	return s
}

// sites returns the default site and those of the hosts in use.
func (w *world) sites() []site {
	sites := []site{w.siteOf(host{})}
	for _, h := range w.allHosts() {
		if slices.Contains(w.hosts, h) || w.relations[h.app] != nil {
			sites = append(sites, w.siteOf(h))
		}
	}
	return sites
}
