package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func (w *world) configure() {
	choices := map[string][]any{
		"csr-domain-name":     {"b.example a.example", "A.example.", ""},
		"redirect-http":       {false, true},
		"require-tls":         {true, false},
		"require-auth":        {true, false, false},
		"require-client-cert": {true, false},
		"min-tls-version":     {"1.3", "1.2", ""},
		"hsts-max-age":        {600, 0},
		"default-gateway":     {"renamed", "istio-gateway"},
		"gateway-kind":        {"istio", "gateway-api", "istio", "gateway-api", "none"},
		"gateway-class":       {"istio", "other"},
		"gateway-namespace":   {"istio-system", ""},
		"gateway-selector":    {"app=other", "istio=ingressgateway"},
		"https-port":          {443, 9443, 0},
		"keystore-formats":    {"jks", ""},
	}
	name := pick(w, slices.Sorted(maps.Keys(choices))...)
	w.setOptions(jujutest.Config{name: pick(w, choices[name]...)})
	if w.demands().clientCert && pick(w, true, true, false) {
		w.relate(clientCA)
	}
}

// rehost changes which application has which host, and where its certificate comes from.
func (w *world) rehost() {
	if pick(w, false, false, true) {
		hostname, mode := pick(w, "a.example", "b.example", ""), pick(w, "subdomain", "path")
		if hostname == "" {
			mode = "path"
		}
		w.setOptions(jujutest.Config{"external-hostname": hostname, "routing-mode": mode})
		return
	}
	w.hosts = pick(w, hostChoices()...)
	w.setOptions(jujutest.Config{"hosts": w.hostsText(w.hosts)})
	for _, h := range w.hosts {
		for _, name := range []string{h.app, h.provider} {
			if name != "" && pick(w, true, true, false) {
				w.relate(name)
			}
		}
	}
}

func (w *world) setOptions(changes jujutest.Config) {
	w.log("%v", changes)
	require.NoError(w, w.gateway.Configure(changes))
	for name, value := range changes {
		if slices.Contains([]string{"hosts", "csr-domain-name", "external-hostname"}, name) && value != w.options[name] {
			w.oracle.rehosted = true
		}
		w.options[name] = value
		delete(w.typos, name)
	}
	w.oracle.touched, w.oracle.optionsNoted = w.now(), false
}

// text returns an option's value as it is meant, or "" if it is not set.
func (w *world) text(option string) string {
	value, _ := w.options[option].(string)
	return value
}

func (w *world) podNamespace() string { return cmp.Or(w.text("gateway-namespace"), namespace) }

// gatewayTypos has an invalid value for each option that Juju lets have one.
func gatewayTypos() jujutest.Config {
	return jujutest.Config{
		"csr-domain-name": "shop..example", "csr-subject": "Example", "key-type": "rsa-512", "renew-at": 7.0,
		"default-gateway": "front door", "gateway-kind": "nginx", "gateway-class": "my class", "gateway-namespace": "istio system",
		"gateway-service-name": "my service", "gateway-selector": "istio", "http-port": -1, "https-port": 70000,
		"api-timeout": "soon", "keystore-formats": "zip",
		"hosts": "shop.example: [", "external-hostname": "*.example", "routing-mode": "domain",
		"min-tls-version": "1.4", "hsts-max-age": -1, "gateway-annotations": "no pairs here",
	}
}

func issuerTypos() jujutest.Config {
	return jujutest.Config{
		"ca-common-name": strings.Repeat("n", 100), "root-ca-validity": "long", "certificate-validity": "-1h", "allowed-domains": "shop..example",
		"cert-manager-issuer": "a/b/c/d", "cert-manager-issuer-group": "my group", "api-timeout": "soon", "acme-server": "letsencrpyt",
	}
}

// uses reports whether the kind of gateway makes anything of an option.
func (w *world) uses(option string) bool {
	return !slices.Contains(map[string][]string{
		"istio":       {"gateway-class"},
		"gateway-api": {"gateway-namespace", "gateway-service-name", "gateway-selector"},
		"none":        {"gateway-class", "gateway-selector"},
	}[w.text("gateway-kind")], option)
}

// misconfigured reports whether an option that matters is invalid.
func (w *world) misconfigured() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.typos)), w.uses)
}

// mistype makes an option invalid, or corrects all that are.
func (w *world) mistype() {
	if len(w.typos) > 0 && pick(w, true, true, false) {
		w.correctTypos()
		return
	}
	typos := gatewayTypos()
	name := pick(w, slices.Sorted(maps.Keys(typos))...)
	w.log("%s=%v", name, typos[name])
	require.NoError(w, w.gateway.Configure(jujutest.Config{name: typos[name]}))
	w.typos[name] = typos[name]
	w.note("typo")
}

func (w *world) correctTypos() {
	meant := jujutest.Config{}
	for name := range w.typos {
		meant[name] = w.options[name]
	}
	w.setOptions(meant)
}

// A typo changes nothing, and holds up no renewal.
func TestEveryOptionInvalidInTurn(t *testing.T) {
	for i, kind := range []string{"istio", "gateway-api"} {
		runHistory(t, i+1, newTally(), func(w *world) {
			w.deployGateway(1, jujutest.Config{"gateway-kind": kind, "csr-domain-name": "a.example"})
			w.hosts = hostChoices()[1]
			w.setOptions(jujutest.Config{"hosts": w.hostsText(w.hosts)})
			for _, name := range []string{ownCA, web, api, truster} {
				w.relate(name)
			}
			w.pass(4, time.Minute)
			w.checkSettled()
			w.mistypeEach(w.gateway, gatewayTypos(), func() { w.checkRenewal(80 * time.Minute) })
			w.mistypeEach(w.apps[ownCA], issuerTypos(), func() {})
		})
	}
}

func (w *world) mistypeEach(app *jujutest.Application, typos jujutest.Config, meanwhile func()) {
	for _, option := range app.Info().Options {
		needsServer := strings.HasPrefix(option.Name, "acme-") && option.Name != "acme-server" // and there is none here
		if option.Type == "boolean" || option.Type == "secret" || needsServer || !w.uses(option.Name) {
			continue
		}
		require.Contains(w, typos, option.Name, "give the simulation an invalid value for this option")
		w.log("%s=%v", option.Name, typos[option.Name])
		before := w.databags()
		w.cluster.Requests()
		mistyped, corrected := jujutest.Config{option.Name: typos[option.Name]}, jujutest.Config{option.Name: option.Value}
		if option.Name == "cert-manager-issuer-group" { // which means nothing alone
			mistyped["cert-manager-issuer"], corrected["cert-manager-issuer"] = "Issuer/ca", ""
		}
		require.NoError(w, app.Configure(mistyped))
		w.settle()
		status := app.Info().Status
		require.Equal(w, "blocked", status.Name, "%s: %s", option.Name, status)
		require.Contains(w, status.Message, option.Name)
		require.Empty(w, w.clusterWrites(), "a typo in %s changed the cluster", option.Name)
		require.Equal(w, before, w.databags(), "a typo in %s changed a relation", option.Name)
		meanwhile()
		w.checkServed()

		require.NoError(w, app.Configure(corrected))
		w.pass(2, time.Minute)
		w.checkSettled()
		require.Equal(w, "active", app.Info().Status.Name, "%s: %s", option.Name, app.Info().Status)
	}
}

func (w *world) databags() (all []string) {
	for _, name := range w.related() {
		for _, side := range w.relations[name].Info().Sides {
			all = append(all, fmt.Sprint(side.AppData, side.UnitData))
		}
	}
	return all
}

// clusterWrites returns those since the server's requests were last taken.
func (w *world) clusterWrites() []kubetest.Request {
	return slices.DeleteFunc(w.cluster.Requests(), func(r kubetest.Request) bool { return !r.IsWrite() })
}
