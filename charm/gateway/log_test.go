package gateway

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// requireWarnings requires that these are all that has been logged, and that
// further hooks add nothing.
func (w *world) requireWarnings(want ...string) {
	w.Helper()
	w.fire("update-status")
	w.fire("config-changed")
	require.Empty(w, w.fire("update-status").Writes)
	got := w.warnings()
	require.Len(w, got, len(want))
	for i := range want {
		require.Contains(w, got[i], want[i])
	}
}

func TestAnOverdueRenewalWarnsOnceBeforeExpiry(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, nil)
	provider := w.secure()
	w.jump(61 * day)
	w.requireWarnings()
	w.jump(10 * day)
	assert.Contains(t, w.status(), "blocked: renewal is overdue")
	w.requireWarnings("renewal is overdue")

	stranger := w.ca.Sign(t, pkitest.Request(t, pkitest.Key(t), "shop.example"), pkitest.From(w.controller.Now(), day))
	provider.send(providertest.Bag(providertest.Answer(provider.newest(), stranger)))
	w.requireWarnings("renewal is overdue", "gave an unusable answer")
	provider.sign()
	w.requireWarnings("renewal is overdue", "gave an unusable answer")
	w.jump(61 * day)
	w.jump(10 * day)
	w.requireWarnings("renewal is overdue", "gave an unusable answer", "renewal is overdue")
}

func TestTroubleThatReturnsWarnsAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	for _, name := range []string{"a..b", "a.example", "a..b"} {
		w.configure(settings{"csr-domain-name": name})
	}
	w.requireWarnings("option csr-domain-name", "option csr-domain-name")
}

func TestWarningsThatTheStatusHasNoRoomForComeOnceToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	var want []string
	for i := range 15 {
		name := fmt.Sprint("broken", i)
		w.requirer(name, "ingress").send(traefikRequest("a/b"))
		want = append(want, "no route for "+name+" ")
	}
	require.NotContains(t, w.status(), want[len(want)-1])
	w.requireWarnings(want...)
}

func TestTheOperatorsOwnCertificateWarnsBeforeItExpires(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	w.useSecret("tls-secret-id", w.ownPair("shop.example"))
	w.jump(335*day - time.Minute)
	w.requireWarnings()
	w.jump(2 * time.Minute)
	w.requireWarnings("expires soon")

	w.failAPI(kubetest.Timeout) // which hides it from the status
	w.look()
	w.look()
	w.failAPI(kubetest.None)
	w.jump(time.Minute)
	w.requireWarnings("expires soon")
	w.jump(30 * day)
	w.requireWarnings("expires soon", "expired at")
}

func TestAHandEditThatIsUndoneWarnsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	provider := w.secure()
	w.configure(settings{"redirect-http": false})
	w.route("web")
	w.jump(61 * day)
	provider.sign()
	w.requireWarnings() // of the charm's own changes

	w.cluster.Put(istioGatewayRef, inventory.WithSpec(istioGatewaySpec{Servers: []istioServer{{}}}))
	w.requireWarnings("reverted a change to Gateway kubeflow/istio-gateway")
	w.cluster.Delete(secretRef)
	w.requireWarnings("reverted", "restored Secret kubeflow/istio-gateway-gateway-secret, which was missing")
}
