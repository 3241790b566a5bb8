package istioca_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/internal/testing/providertest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

func TestIstiodIsRestartedOnlyWhenTheOperatorAsks(t *testing.T) {
	w := newWorld(t)
	w.expect("blocked:")
	w.relateIssuer("ca", nil)
	w.wait(time.Hour)
	w.expect("blocked: istiod still uses another root (CN=Self-signed); run: juju run istio-ca/leader restart-istiod")
	assert.Equal(t, []kube.Ref{cacerts}, w.writes())

	assert.Equal(t, "restarted Deployment istio-system/istiod", w.run("restart-istiod")["result"])
	assert.Contains(t, w.writes(), deployments.Ref(namespace, "istiod"))
	w.expect("waiting: waiting for istiod to publish")
	w.wait(10 * time.Minute)
	w.expect("blocked: istiod still uses another root")

	w.restartIstiod()
	w.expect("active: istiod has a CA from ca")
}

func TestTheSameRootInOtherBytesNeedsARestartToo(t *testing.T) {
	w, _ := newMesh(t)
	w.publish(w.file("root-cert.pem") + "\n")
	w.fire(w.app, jujutest.Hook("update-status"))
	w.expect("blocked: istiod has ignored a change of roots")
}

func TestRenewalChangesTheKeyAndSignerAndNoByteOfTheRoots(t *testing.T) {
	w, _ := newMesh(t)
	roots := w.file("root-cert.pem")
	for range 3 {
		key, signer := w.file("ca-key.pem"), w.signer()
		w.writes()
		w.wait(61 * day)
		assert.Equal(t, []kube.Ref{cacerts}, w.writes())
		assert.NotEqual(t, key, w.file("ca-key.pem"))
		assert.True(t, w.signer().Leaf().NotAfter.After(signer.Leaf().NotAfter))
		assert.Equal(t, roots, w.file("root-cert.pem"))
		w.expect("active: istiod has a CA")
	}
}

func TestARenewalDuringAnOutageReachesTheClusterAfterIt(t *testing.T) {
	w, _ := newMesh(t)
	first := w.signer()
	w.wait(60*day + 6*time.Hour)
	w.cluster.Intercept = func(kubetest.Request) kubetest.Fault { return kubetest.Timeout }
	w.wait(2 * time.Hour)
	w.expect("waiting:")
	require.True(t, first.Equal(w.signer()))

	w.cluster.Intercept = nil
	w.wait(10 * time.Minute)
	assert.False(t, first.Equal(w.signer()))
	w.expect("active: istiod has a CA")
}

func TestRemovalTakesTheKeyAndTheSecret(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*world){
		"of the relation":    func(w *world) { w.unrelate("ca") },
		"of the application": func(w *world) { w.app.Remove() },
		"of the relation during an outage": func(w *world) {
			w.cluster.Intercept = func(kubetest.Request) kubetest.Fault { return kubetest.Timeout }
			w.unrelate("ca")
			w.cluster.Intercept = nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := newMesh(t)
			require.Equal(t, 1, w.keysInJuju())
			remove(w)
			w.wait(10 * time.Minute)
			assert.False(t, w.cluster.Get(cacerts, nil))
			assert.Zero(t, w.keysInJuju())
		})
	}
}

func TestRemovalWaitsForKubernetesAsLongAsTheOptionSays(t *testing.T) {
	w, _ := newMesh(t)
	w.configure(w.app, jujutest.Config{"api-timeout": "45s"})
	w.cluster.Intercept = func(kubetest.Request) kubetest.Fault { return kubetest.Timeout }
	w.app.Remove()
	w.wait(0)
	assert.Regexp(t, "cacerts is left behind.*did not answer within 45s", fmt.Sprint(w.model.Log(0)))
}

func TestAFinalizerKeepsTheSecretButNotTheKey(t *testing.T) {
	w, _ := newMesh(t)
	var held metav1.PartialObjectMetadata
	require.True(t, w.cluster.Get(cacerts, &held))
	held.Finalizers = []string{"example.com/backup"}
	w.cluster.Put(cacerts, held)
	w.unrelate("ca")
	assert.Empty(t, w.file("ca-key.pem"))
	w.expect("blocked:")
	assert.Contains(t, w.app.Info().Status.Message, "finalizer example.com/backup")
}

func TestSomeoneElsesCacertsIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.cluster.Put(cacerts, corev1.Secret{Data: map[string][]byte{"ca-key.pem": []byte("theirs")}})
	w.relateIssuer("ca", nil)
	w.expect("blocked: Secret istio-system/cacerts was made by someone else")
	w.unrelate("ca")
	w.app.Remove()
	w.wait(0)
	assert.Empty(t, w.writes())
}

func TestADeletedOrDamagedSecretIsPutBack(t *testing.T) {
	w, _ := newMesh(t)
	signer, roots := w.signer(), w.file("root-cert.pem")
	for _, damage := range []func(){
		func() { w.cluster.Put(cacerts, corev1.Secret{Data: map[string][]byte{"ca-key.pem": []byte("?")}}) },
		func() { w.cluster.Delete(cacerts) },
	} {
		damage()
		w.fire(w.app, jujutest.Hook("update-status"))
		assert.True(t, signer.Equal(w.signer()))
		assert.Equal(t, roots, w.file("root-cert.pem"))
		w.expect("active: istiod has a CA")
	}
}

func TestATypoInAnOptionChangesNothingAndRenewalGoesOn(t *testing.T) {
	t.Parallel()
	for says, config := range map[string]jujutest.Config{
		"istio-namespace":                          {"istio-namespace": "istio system"},
		"no istiod in the namespace istio-systen;": {"istio-namespace": "istio-systen"},
		"root-overlap":                             {"root-overlap": "24"},
		"api-timeout":                              {"api-timeout": "0"},
	} {
		t.Run(says, func(t *testing.T) {
			w, _ := newMesh(t)
			first := w.signer()
			w.writes()
			w.configure(w.app, config)
			w.expect("blocked:")
			assert.Contains(t, w.app.Info().Status.Message, says)
			assert.Empty(t, w.writes())
			w.wait(61 * day)
			assert.False(t, first.Equal(w.signer()))
		})
	}
}

func TestCacertsFollowsTheOptionToAnotherIstiod(t *testing.T) {
	w, _ := newMesh(t)
	installIstiod(w.cluster, "mesh")
	w.configure(w.app, jujutest.Config{"istio-namespace": " \"Mesh\"\n"})
	assert.False(t, w.cluster.Get(cacerts, nil))
	assert.True(t, w.cluster.Get(kube.Ref{Kind: "Secret", Namespace: "mesh", Name: "cacerts"}, nil))
}

func TestNewUnitsLeadersAndPodsWriteNothing(t *testing.T) {
	w, _ := newMesh(t)
	w.writes()
	require.NoError(t, w.app.Scale(2))
	w.wait(0)
	first, second := w.app.Units()[0], w.app.Units()[1]
	require.NoError(t, w.app.SetLeader(second))
	second.ReplacePod()
	w.wait(time.Hour)
	assert.Contains(t, first.Info().Status.String(), "active: standing by")
	record, err := first.Fire(t.Context(), jujutest.Action("restart-istiod", nil))
	require.ErrorIs(t, err, jujutest.ErrFailed)
	assert.Contains(t, record.Failure, "juju run istio-ca/leader restart-istiod")

	require.NoError(t, w.app.Scale(1))
	w.wait(time.Hour)
	w.expect("active: istiod has a CA")
	assert.Empty(t, w.writes())
}

func TestTheActionsShowAndRenewTheCAAndNeverItsKey(t *testing.T) {
	w, _ := newMesh(t)
	first, shown := w.signer(), w.run("show-certificate")
	assert.Equal(t, first.PEM(), shown["chain"])
	assert.Equal(t, w.file("root-cert.pem"), shown["published-roots"])
	assert.Contains(t, shown["next-renewal"], "2030-03-02")

	assert.Equal(t, "requested a new CA from ca", w.run("renew-certificate")["result"])
	assert.False(t, first.Equal(w.signer()))
	assert.NotContains(t, fmt.Sprint(shown, w.model.Log(0)), "PRIVATE KEY")

	w.unrelate("ca")
	for action, says := range map[string]string{"show-certificate": "there is no CA to show", "renew-certificate": "nothing was requested"} {
		record, err := w.app.Leader().Fire(t.Context(), jujutest.Action(action, nil))
		require.ErrorIs(t, err, jujutest.ErrFailed)
		assert.Regexp(t, says+": .*certificates", record.Failure)
	}
}

func TestAlertsFollowTheRequestTheCAAndIstiod(t *testing.T) {
	w := newWorld(t)
	providertest.Play(t, w.model, "prometheus", "requires: {metrics-endpoint: prometheus_scrape}")
	metrics := w.relate("prometheus")
	rules := func() string { return metrics.AppData(w.app)["alert_rules"] }

	ca := w.relateIssuer("ca", jujutest.Config{"allow-ca-requests": false})
	assert.Regexp(t, "CertificateRequestDenied", rules())
	w.configure(ca, jujutest.Config{"allow-ca-requests": true})
	assert.Regexp(t, "CANotInUse.*restart-istiod", rules())

	w.restartIstiod()
	assert.Regexp(t, "was due for renewal at 2030-03-02.*CAExpiresSoon.*2030-04-01", rules())
	assert.NotRegexp(t, "CANotInUse|Denied|Unanswered", rules())
	w.unrelate("ca")
	assert.NotContains(t, rules(), "cacerts")
}

func TestAChangeOfRootThatGoesToPlanIsNotAnOverdueRenewal(t *testing.T) {
	w, ca := newMesh(t)
	w.multiroot = true
	providertest.Play(t, w.model, "prometheus", "requires: {metrics-endpoint: prometheus_scrape}")
	metrics := w.relate("prometheus")
	w.wait(30 * day)
	w.fire(ca, jujutest.Action("rotate-ca", nil))
	w.wait(time.Hour)
	require.Contains(t, w.app.Info().Status.Message, "workloads are learning a new root")
	assert.Regexp(t, "was due for renewal at 2030-03-22", metrics.AppData(w.app)["alert_rules"])
}

func TestIstiodIsNotRestartedWithoutACA(t *testing.T) {
	w, _ := newMesh(t)
	w.unrelate("ca")
	w.writes()
	record, err := w.app.Leader().Fire(t.Context(), jujutest.Action("restart-istiod", nil))
	require.ErrorIs(t, err, jujutest.ErrFailed)
	assert.Regexp(t, "without cacerts it would return to a root of its own: .*certificates", record.Failure)
	assert.Empty(t, w.writes())
}
