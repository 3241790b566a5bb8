package issuer_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func TestDenialsBackOffAcrossHooksAndLeaders(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 3)
	r := b.request("a.test")
	b.reply = denying()
	b.app.ask(r)
	b.afterHook = func() { b.only() }
	for i := range 200 {
		b.wait(18 * time.Second)
		if i%7 == 0 {
			require.NoError(t, b.issuer.SetLeader(b.issuer.Units()[i%3]))
		}
		if i%31 == 0 {
			b.issuer.Leader().ReplacePod()
		}
		b.settle()
		b.fire([]string{"update-status", "config-changed"}[i%2])
	}
	b.requireGaps(append([]time.Duration{30 * time.Second, time.Minute, 2 * time.Minute, 4 * time.Minute},
		slices.Repeat([]time.Duration{5 * time.Minute}, 10)...)...)
	assert.Equal(t, "the request to cert-manager was denied: no policy allows it", b.app.denial(r).Message)
	assert.Regexp(t, "^blocked: CertificateRequest .* was denied: no policy allows it; trying again at 2030", b.status())

	b.reply = b.issuing
	b.wait(5 * time.Minute)
	b.app.chain(r)
	assert.Nil(t, b.app.answer(r).Denial)
	assert.Regexp(t, "^active", b.status())
}

func TestFailuresBackOffToADayAndLeaveNothing(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.model.Configure(jujutest.ModelConfig{UpdateStatusInterval: 30 * day})
	r := b.request("a.test")
	b.reply = notReady("Failed", "order is in invalid state")
	b.app.ask(r)
	b.afterHook = func() { b.only() }
	var gaps []time.Duration
	for gap := 5 * time.Minute; len(gaps) < 99; gap = min(2*gap, day) {
		gaps = append(gaps, gap)
		b.wait(gap + 2*time.Second)
	}
	b.requireGaps(gaps...)
	assert.Contains(t, b.app.denial(r).Message, "failed: order is in invalid state")

	b.afterHook = nil
	theirs := requestKind().Ref("test", "someone-elses")
	b.cluster.Put(theirs, map[string]any{"spec": map[string]any{}})
	require.NoError(t, b.app.relation.Remove())
	b.settle()
	assert.Equal(t, []kube.Ref{theirs}, b.cluster.Refs())
	assert.NotContains(t, b.peers().AppData(b.issuer)["state"], "tickets")
}

func TestAnUnusableCertificateCountsAsAFailure(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	r := b.request("a.test")
	b.reply = func(object certificateRequest) requestStatus {
		object.Spec.Request = []byte(b.request("a.test").CSR)
		return b.issuing(object)
	}
	b.app.ask(r)
	b.wait(6 * time.Minute)
	b.requireGaps(5 * time.Minute)
	assert.Contains(t, b.app.denial(r).Message, "it is for another key")
}

func TestAnInvalidRequestIsNotRetriedUntilItChanges(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	r := b.request("a.test")
	b.reply = saying(approved(), condition{"InvalidRequest", "True", "BadConfig", "bad names"})
	b.app.ask(r)
	b.cluster.Delete(b.only())
	b.reply = b.issuing
	b.wait(3 * day)
	assert.Len(t, b.created, 1)
	assert.Contains(t, b.app.denial(r).Message, "is invalid: bad names")
	assert.Contains(t, b.status(), "app must send another request")

	r = b.request("a.test")
	b.app.ask(r)
	b.app.chain(r)
}

func TestAnObjectThatAdmissionRefusesIsRetriedUnlessCertManagerDid(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]struct {
		tries  int
		denial string
	}{
		`admission webhook "webhook.cert-manager.io" denied the request: spec.request: Invalid value`: {1, "is invalid: spec.request: Invalid value"},
		"exceeded quota: objects": {4, "exceeded quota"},
	} {
		b := newBridged(t, 1)
		b.admission = &admission{message: message}
		r := b.request("a.test")
		b.app.ask(r)
		b.wait(5 * time.Minute)
		assert.Equal(t, want.tries, b.admission.refused)
		assert.Contains(t, b.app.denial(r).Message, want.denial)
	}
}

func TestASpentObjectWithAFinalizerIsWaitedFor(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	r := b.request("a.test")
	b.reply = denying()
	b.app.ask(r)
	metadata := b.object(b.only()).Metadata
	metadata.Finalizers, metadata.DeletionTimestamp = []string{"example.com/audit"}, new(metav1.NewTime(epoch()))
	b.cluster.Put(b.only(), map[string]metav1.ObjectMeta{"metadata": metadata})
	b.reply = b.issuing
	b.wait(2 * time.Minute)
	assert.Contains(t, b.status(), "waiting: waiting to file")

	b.cluster.Delete(b.only())
	b.wait(time.Minute)
	b.app.chain(r)
}

func TestAHookThatStopsAnywhereMakesNoSecondObject(t *testing.T) {
	t.Parallel()
	faults := []jujutest.Fault{jujutest.FailCommitAfter(0), jujutest.FailCommitAfter(1)}
	for n := 1; n <= 22; n++ {
		faults = append(faults, jujutest.KillAt(n), jujutest.FailCallAt(n, "connection is shut down"))
	}
	for i, fault := range faults {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			b := newBridged(t, 1)
			r, leader := b.request("a.test"), b.issuer.Leader()
			step := func() {
				_, _ = leader.Step(t.Context(), fault)
				if leader.Info().Failure != nil {
					require.NoError(t, leader.Resolve(true))
				}
				b.settle()
				b.fire("update-status")
			}
			b.reply = denying()
			b.app.write(r)
			step()
			require.Len(t, b.created, 1)

			b.reply = b.issuing
			b.controller.Advance(40 * time.Second)
			step()
			b.app.chain(r)
			require.Len(t, b.created, 2)
			b.only()
		})
	}
}

// A pending request is in the databag of the requirer's leader alone, so it is
// missing for a while when that unit leaves.
func TestTheBackOffOutlastsABriefWithdrawal(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	r := b.request("a.test")
	b.reply = notReady("Failed", "rate limited")
	for range 20 {
		b.app.ask(r)
		b.wait(time.Minute)
		b.app.ask()
		require.Empty(t, b.cluster.Refs())
	}
	assert.Len(t, b.created, 3, "at first, after 5 min, and after 10 more")

	b.wait(3 * time.Hour)
	assert.NotContains(t, b.peers().AppData(b.issuer)["state"], "tickets")
}

func TestARequestThatIsInvalidForItsDurationIsTriedAgainWithAnother(t *testing.T) {
	t.Parallel()
	b := newBridged(t, 1)
	b.reply = func(object certificateRequest) requestStatus {
		if object.Spec.Duration == "2160h0m0s" {
			return saying(approved(), condition{"InvalidRequest", "True", "BadConfig", "the duration is too long"})(object)
		}
		return b.issuing(object)
	}
	r := b.request("a.test")
	b.app.ask(r)
	b.wait(day)
	assert.Contains(t, b.status(), "is invalid: the duration is too long; correct the option at fault")

	b.configure(jujutest.Config{"certificate-validity": "30d"})
	b.app.chain(r)
	assert.Len(t, b.created, 2)
	assert.Regexp(t, "^active", b.status())

	b.configure(jujutest.Config{"certificate-validity": "20d"})
	assert.Len(t, b.created, 2, "a certificate that is out is left alone")
}
