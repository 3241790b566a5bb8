package simulation

import (
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// outsiders plays the rogue provider, cert-manager and the other requirers.
type outsiders struct {
	ca, certManagerCA pkitest.CA
	// honest holds the rogue's good answers, by request.
	honest map[string]providertest.Entry
}

func newOutsiders(w *world) outsiders {
	return outsiders{
		ca:            pkitest.Root(w, "outsider", pkitest.Validity{}),
		certManagerCA: pkitest.Root(w, "cert-manager", pkitest.Validity{}),
		honest:        map[string]providertest.Entry{},
	}
}

func (o outsiders) misbehave(w *world) {
	if w.relations[rogue] != nil {
		o.answer(w, pick(w, "well", "expired", "well", "due", "revoked", "another key", "other names", "garbage", "denial", "nothing", "broken chain"))
	}
	if w.relations[bridge] != nil {
		o.certManager(w, pick(w, "Issued", "Issued", "Denied", "Failed"))
	}
	o.ask(w, pick(w, true, true, false))
	w.cluster.review()
}

// behave makes every outsider do its part properly.
func (o outsiders) behave(w *world) {
	o.answer(w, "well")
	o.certManager(w, "Issued")
	o.ask(w, true)
	w.cluster.review()
}

func (o outsiders) answer(w *world, how string) {
	relation := w.relations[rogue]
	if relation == nil {
		return
	}
	w.log("the rogue answers: %s", how)
	requests := providertest.Requests(w, relation)
	var entries []providertest.Entry
	for _, request := range requests {
		entries = append(entries, o.entry(w, request, how))
	}
	bag := providertest.Bag(entries...)
	switch {
	case how == "garbage":
		bag["certificates"] = pick(w, "{", "null", `[7, null, {"certificate": []}]`)
	case how == "nothing":
		bag = providertest.Bag()
	case how == "denial" && len(requests) > 0:
		bag = providertest.Denial(requests[len(requests)-1], "no")
		bag["certificates"] = ""
	}
	require.NoError(w, relation.SetAppData(w.apps[rogue], bag))
}

func (o outsiders) entry(w *world, request *x509.CertificateRequest, how string) providertest.Entry {
	now, year := w.now(), pkitest.From(w.now(), 365*24*time.Hour)
	good, known := o.honest[string(request.Raw)]
	if !known || !w.unprompted && !o.stillValid(w, good) {
		// The issuer expires long before the leaf, and comes first in the list.
		chain := o.ca.Intermediate(w, "brief", pkitest.From(now, 6*time.Hour)).Sign(w, request, year)
		good = providertest.Answer(request, chain)
		slices.Reverse(good.Chain)
		o.honest[string(request.Raw)] = good
	}
	if how == "expired" || how == "due" {
		if !known {
			w.oracle.worthless[string(request.RawSubjectPublicKeyInfo)] = true
		}
	} else {
		delete(w.oracle.worthless, string(request.RawSubjectPublicKeyInfo))
	}
	switch how {
	case "expired":
		return providertest.Answer(request, o.ca.Sign(w, request, pkitest.From(now.Add(-2*time.Hour), time.Hour)))
	case "due":
		return providertest.Answer(request, o.ca.Sign(w, request, pkitest.From(now.Add(-9*time.Hour), 10*time.Hour)))
	case "another key":
		return providertest.Answer(request, o.ca.Issue(w, year, pki.RequestNames(request).Strings()...).Chain)
	case "other names":
		return providertest.Answer(request, o.ca.Certify(w, x509.Certificate{DNSNames: []string{"other.example"}}, request.PublicKey, year))
	case "broken chain":
		good.Chain = nil
	case "revoked":
		good.Revoked = true
	}
	return good
}

func (o outsiders) stillValid(w *world, entry providertest.Entry) bool {
	brief, err := pki.ParseCertificates(entry.Chain[1])
	require.NoError(w, err)
	return brief[0].NotAfter.After(w.now())
}

type certificateRequest struct {
	Spec   struct{ Request []byte } `json:"spec,omitzero"`
	Status struct {
		Conditions  []condition `json:"conditions"`
		Certificate []byte      `json:"certificate,omitempty"`
		CA          []byte      `json:"ca,omitempty"`
	} `json:"status"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Reason string `json:"reason"`
}

// certManager decides every CertificateRequest that is still open.
func (o outsiders) certManager(w *world, verdict string) {
	for _, ref := range w.cluster.refs("CertificateRequest") {
		var object, decided certificateRequest
		if !w.cluster.Get(ref, &object) || len(object.Status.Conditions) > 0 {
			continue
		}
		w.log("cert-manager: %s %s", verdict, ref.Name)
		decided.Status.Conditions = []condition{{"Approved", "True", ""}, {"Ready", "False", verdict}}
		switch verdict {
		case "Denied":
			decided.Status.Conditions[0].Type = "Denied"
		case "Issued":
			request, err := pki.ParseRequest(string(object.Spec.Request))
			require.NoError(w, err)
			chain := o.certManagerCA.Sign(w, request, pkitest.From(w.now(), 6*time.Hour))
			decided.Status.Conditions[1].Status = "True"
			decided.Status.Certificate, decided.Status.CA = []byte(chain[:1].PEM()), []byte(chain[1:].PEM())
		}
		w.cluster.Put(ref, decided)
		if verdict != "Issued" {
			w.oracle.refused[ref.Name] = w.now()
		}
	}
}

// ask fills in the data of the applications that the test plays.
func (o outsiders) ask(w *world, valid bool) {
	port := func(app string) string {
		if !valid {
			return "-1"
		}
		return fmt.Sprint(backendOf(app).port)
	}
	bags := map[string]juju.Databag{
		web:      {"model": `"shop"`, "name": `"web"`, "port": port(web), "strip-prefix": "true"},
		api:      {"model": `"front"`, "name": `"api"`, "port": port(api)},
		notebook: {"_supported_versions": "- v1\n", "data": "{service: notebook, prefix: /notebook, rewrite: /, port: " + port(notebook) + "}"},
		keeper:   {"_supported_versions": "- v1\n", "data": "{service: keeper, allowed-request-headers: [cookie], port: " + port(keeper) + "}"},
	}
	bags[sso] = juju.Databag{"decisions_address": "http://sso.front.svc.cluster.local:" + port(sso), "app_names": `["web"]`}
	bags[clientCA] = juju.Databag{"version": "1", "certificates": fmt.Sprintf("[%q]", o.ca.Chain.PEM())}
	for _, name := range []string{web, api, notebook, keeper, sso, clientCA} {
		if relation := w.relations[name]; relation != nil {
			require.NoError(w, relation.SetAppData(w.apps[name], bags[name]))
		}
	}
}
