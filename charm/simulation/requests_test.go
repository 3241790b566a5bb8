package simulation

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

type filing struct {
	key string
	at  time.Time
}

// nameSet spells names the same way in any order.
func nameSet(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }

// checkRequests judges each request for a certificate when it is first filed.
func (w *world) checkRequests(record jujutest.Record) {
	o := &w.oracle
	if strings.HasSuffix(record.Event.Name, "-broken") {
		for _, write := range record.Writes {
			require.NotEqual(w, fmt.Sprintf("certificates:%d", record.Event.Relation), write.Target, "a broken relation was written to")
		}
	}
	if !slices.ContainsFunc(record.Writes, func(write jujutest.Write) bool { return write.Kind == jujutest.UnitDataSet }) {
		return
	}
	for _, name := range providers() {
		relation := w.relations[name]
		if relation == nil {
			continue
		}
		for _, request := range providertest.Requests(w, relation) {
			if key := string(request.RawSubjectPublicKeyInfo); o.sources[key] == "" {
				o.sources[key] = relationSource(relation)
				w.checkNames(name, request)
				w.checkRate(name, request)
			}
		}
	}
}

// checkNames requires that a valid configuration asked this provider for just these names.
func (w *world) checkNames(provider string, request *x509.CertificateRequest) {
	o, names := &w.oracle, nameSet(pki.RequestNames(request).Strings())
	asked := names != "" && o.asked[[2]string{provider, names}] || o.addresses[names] && o.asked[[2]string{provider, ""}]
	require.True(w, asked, "nobody asked %s for a certificate for %q", provider, names)
	require.Contains(w, strings.Fields(names), request.Subject.CommonName)
}

// checkRate bounds the rate of new requests, whatever a provider answers.
func (w *world) checkRate(provider string, request *x509.CertificateRequest) {
	o, key := &w.oracle, string(request.RawSubjectPublicKeyInfo)
	series := fmt.Sprint(o.sources[key], " ", pki.RequestNames(request))
	previous, made := o.last[series], w.keyCreated(pki.EncodeRequest(request))
	o.last[series] = filing{key, made}
	if !o.touched.Before(previous.at) {
		return
	}
	least := 30 * time.Second
	if o.worthless[previous.key] {
		w.note("retry after a worthless answer")
		least = 5 * time.Minute
	}
	// A request that Juju failed to commit was never seen, so this errs only
	// towards leniency.
	require.GreaterOrEqual(w, made.Sub(previous.at), least, "requests to %s came too fast", provider)
}

func (w *world) keyCreated(request string) time.Time {
	for _, secret := range w.model.Secrets() {
		if len(secret.Revisions) > 0 && secret.Revisions[len(secret.Revisions)-1].Content["request"] == request {
			return secret.Created
		}
	}
	require.Fail(w, "a request was filed whose key is not stored")
	return time.Time{}
}
