package issuer_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/acmetest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// killBeforeCommit lets a hook do all its work at the CA, and commit none of it.
func killBeforeCommit() jujutest.Fault {
	return jujutest.OnCall(func(_ int, call juju.Call) error {
		if call.Tool == "status-set" {
			return jujutest.ErrKilled
		}
		return nil
	})
}

// stumble runs the charm for a while, with the faults that choose gives each hook.
// A hook that fails is retried at once.
func (a *acmeWorld) stumble(d time.Duration, choose func(*jujutest.Unit) []jujutest.Fault) {
	a.Helper()
	for end := a.controller.Now().Add(d); ; {
		for ready := a.controller.Ready(); len(ready) > 0; ready = a.controller.Ready() {
			var faults []jujutest.Fault
			if ready[0].Application() == a.issuer {
				faults = choose(ready[0])
			}
			_, err := ready[0].Step(a.Context(), faults...)
			if ready[0].Info().Failure != nil {
				require.NotEmpty(a, faults, "a hook failed by itself: %v", err)
				require.NoError(a, ready[0].Resolve(true))
			}
		}
		next, ok := a.controller.NextTimer()
		if !ok || next.After(end) {
			a.controller.Advance(max(0, end.Sub(a.controller.Now())))
			return
		}
		a.controller.Advance(max(0, next.Sub(a.controller.Now())))
	}
}

func TestAnOrderIsResumedAfterKilledHooksNewPodsAndNewLeaders(t *testing.T) {
	t.Parallel()
	for name, afterKill := range map[string]func(*acmeWorld, *jujutest.Unit){
		"in the same pod": func(*acmeWorld, *jujutest.Unit) {},
		"in a new pod":    func(_ *acmeWorld, unit *jujutest.Unit) { unit.ReplacePod() },
		"by a new leader": func(a *acmeWorld, unit *jujutest.Unit) {
			units := a.issuer.Units()
			require.NoError(a, a.issuer.SetLeader(units[(slices.Index(units, unit)+1)%len(units)]))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newACME(t, 3, acmetest.Options{}, nil)
			r := a.request("a.test", "www.a.test")
			a.app.write(r)
			// The hook that first places the order is killed, and the one that finalizes it.
			kills, progress := 0, 0
			var killed *jujutest.Unit
			kill := jujutest.OnCall(func(_ int, call juju.Call) error {
				if now := len(a.seen(ordered)) + len(a.seen(finalized)); call.Tool == "status-set" && now > progress && kills < 5 {
					kills, progress, killed = kills+1, now, a.issuer.Leader()
					return jujutest.ErrKilled
				}
				return nil
			})
			a.stumble(10*time.Minute, func(*jujutest.Unit) []jujutest.Fault {
				if killed != nil {
					afterKill(a, killed)
					killed = nil
				}
				return []jujutest.Fault{kill}
			})
			a.verify(r, "www.a.test")
			assert.Equal(t, 2, kills)
			assert.Len(t, a.seen(ordered), 1)
			assert.Len(t, a.seen(finalized), 1)
			assert.Empty(t, a.seen(failed))
		})
	}
}

func TestHooksThatAreKilledOverAndOverMakeOneAccountAndOneOrder(t *testing.T) {
	t.Parallel()
	a := startACME(t, 1, acmetest.Options{}, jujutest.Config{"acme-server": ""})
	a.app = a.requirer("app")
	a.relateGateway()
	r := a.request("a.test")
	a.setUnreachable("a.test", true)
	a.app.ask(r)
	require.NoError(t, a.issuer.Configure(jujutest.Config{"acme-server": a.ca.Directory}))
	hooks := 0
	a.stumble(2*time.Minute, func(*jujutest.Unit) []jujutest.Fault {
		hooks++
		if hooks%12 == 0 {
			return nil
		}
		return []jujutest.Fault{killBeforeCommit()}
	})
	for _, kind := range []eventKind{registered, ordered, failed} {
		assert.Len(t, a.seen(kind), 1, kind)
	}
}

func TestOneFailingNameHoldsUpNoOtherAndItsRequirerHearsWhy(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.setUnreachable("bad.test", true)
	both, good, other := a.request("bad.test", "good.test"), a.request("good.test"), a.request("other.test")
	a.obtain(both, good, other)
	a.verify(good, "good.test")
	a.verify(other, "other.test")
	assert.Regexp(t, `failed: bad.test: .*/.well-known/acme-challenge/.* 404`, a.app.denial(both).Message)
	assert.Regexp(t, `^blocked: the order for bad.test and 1 more failed: bad.test: .*; trying again at`, a.status())
	assert.Empty(t, a.seen(failed, "good.test"))

	again := a.request("bad.test")
	a.obtain(again)
	assert.Regexp(t, `must wait until .*: the last order with bad.test failed: .* 404`, a.app.denial(again).Message)
	assert.Len(t, a.seen(failed), 1, "a new request does not end the back-off")

	a.setUnreachable("bad.test", false)
	a.run("retry-requests", nil)
	a.wait(30 * time.Second)
	a.verify(again, "bad.test")
}

func TestRetryAfterOutlastsLeadersOptionsRequestsAndTheOperator(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		path   string
		answer func(until time.Time) http.HandlerFunc
	}{
		"a rate limit": {acmetest.NewOrderPath, func(time.Time) http.HandlerFunc { return problem(429, "rateLimited", "not so fast", "36000") }},
		"maintenance": {"/", func(until time.Time) http.HandlerFunc {
			return problem(503, "serverInternal", "not so fast", until.UTC().Format(http.TimeFormat))
		}},
		"a limit on finalizing": {acmetest.FinalizePath, func(time.Time) http.HandlerFunc { return problem(429, "rateLimited", "not so fast", "36000") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newACME(t, 2, acmetest.Options{}, nil)
			until, r := a.controller.Now().Add(10*time.Hour), a.request("a.test")
			a.answerAt(c.path, c.answer(until))
			a.obtain(r)
			assert.Contains(t, a.app.denial(r).Message, "not so fast")
			a.answerAt("", nil)
			for i := range 9 {
				require.NoError(t, a.issuer.SetLeader(a.issuer.Units()[i%2]))
				a.configure(jujutest.Config{"acme-email": fmt.Sprintf("ops%d@example.test", i)})
				a.run("retry-requests", nil)
				r = a.request("a.test")
				a.app.ask(r)
				a.wait(time.Hour)
				assert.Contains(t, a.app.denial(r).Message, "not so fast")
			}
			assert.Empty(t, a.seen(finalized))
			a.wait(time.Hour + 5*time.Minute)
			a.verify(r, "a.test")
			assert.Len(t, a.seen(ordered), 1)
		})
	}
}

func TestAnOrderThatTheCAStumblesOverHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	stuck, other := a.request("a.test"), a.request("b.test")
	a.answerAt(acmetest.FinalizePath, func(w http.ResponseWriter, r *http.Request) {
		a.answerAt(r.URL.Path, problem(500, "serverInternal", "the lookup timed out", ""))
		problem(500, "serverInternal", "the lookup timed out", "")(w, r)
	})
	a.obtain(stuck, other)
	a.verify(other, "b.test")
	assert.Contains(t, a.status(), "waiting: the order for a.test is held up: the lookup timed out")
	a.wait(day + time.Hour)
	a.verify(stuck, "a.test")
	assert.Len(t, a.seen(ordered, "a.test"), 2, "it is given up after a day")
}

func TestAValidationThatNeverEndsDoesNotHoldTheHook(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.answerAt(acmetest.ChallengePath, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"status": "processing"}`) })
	r := a.request("a.test")
	a.app.ask(r)
	a.controller.Advance(10 * time.Second)
	before := a.controller.Now()
	a.fire("update-status")
	assert.WithinRange(t, a.controller.Now(), before.Add(20*time.Second), before.Add(45*time.Second))
	assert.Contains(t, a.status(), "to issue the certificate for a.test")

	a.answerAt("", nil)
	a.wait(time.Minute)
	a.verify(r, "a.test")
	assert.Len(t, a.seen(ordered), 1)
}

func TestASlowControllerLeavesTheCAItsTime(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	r := a.request("a.test")
	a.app.write(r)
	slow := jujutest.OnCall(func(_ int, call juju.Call) error {
		if call.Tool == "config-get" {
			a.controller.Advance(time.Minute)
		}
		return nil
	})
	_, err := a.controller.RunFor(t.Context(), 10*time.Minute, slow)
	require.NoError(t, err)
	a.verify(r, "a.test")
}

func TestAPortThatIsTakenCostsNoValidation(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	taken, err := net.Listen("tcp", a.port.Address())
	require.NoError(t, err)
	r := a.request("a.test")
	a.obtain(r)
	assert.Contains(t, a.status(), "blocked: cannot listen for challenges")
	require.NoError(t, taken.Close())
	a.wait(time.Minute)
	a.verify(r, "a.test")
	assert.Empty(t, a.seen(failed))
}

func TestAnOrderWaitsForItsRequestToComeBack(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.app.ask(a.request("a.test"), a.request("b.test"), a.request("c.test"))
	a.app.ask()
	a.wait(10 * time.Minute)
	back, wider := a.request("a.test"), a.request("b.test", "www.b.test")
	a.obtain(back, wider)
	a.verify(back, "a.test")
	a.verify(wider, "www.b.test")
	assert.Len(t, a.seen(ordered, "a.test"), 1)
	a.wait(time.Hour)
	assert.NotContains(t, a.peers().AppData(a.issuer)["state"], `"open"`)
	assert.Len(t, a.seen(finalized), 2)
}

// mostWithin returns the most events that fall in any one period.
func mostWithin(events []event, period time.Duration) (most int) {
	first := 0
	for last := range events {
		for events[last].at.Sub(events[first].at) >= period {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

// The CA's side is counted, so a hook whose commit was lost counts too.
func TestAWeekOfFaultsStaysWithinLetsEncryptsLimits(t *testing.T) {
	t.Parallel()
	a := newACME(t, 3, acmetest.Options{CAAIdentity: "letsencrypt.org"}, nil)
	random := rand.New(rand.NewPCG(14, 4))
	faults := func(*jujutest.Unit) []jujutest.Fault {
		all := []jujutest.Fault{
			killBeforeCommit(), jujutest.KillAt(1 + random.IntN(30)), jujutest.FailCommitAfter(random.IntN(2)),
			jujutest.FailCallAt(1+random.IntN(30), "connection is shut down"),
		}
		if i := random.IntN(3 * len(all)); i < len(all) {
			return all[i : i+1]
		}
		return nil
	}
	a.setUnreachable("bad.test", true)
	steady, start := a.request("steady.test"), a.controller.Now()
	var requests []request
	for a.controller.Now().Sub(start) < 7*day-12*time.Hour {
		// For two hours all of them are impatient: the requirer sends new requests,
		// and the operator retries and changes options. Then they leave it alone.
		for range 12 {
			requests = []request{steady, a.request("bad.test"), a.request("bad.test", "www.test"), a.request("greedy.test")}
			a.app.write(requests...)
			switch random.IntN(6) {
			case 0:
				require.NoError(t, a.issuer.SetLeader(a.issuer.Units()[random.IntN(3)]))
			case 1:
				a.issuer.Leader().ReplacePod()
			case 2:
				require.NoError(t, a.issuer.Configure(jujutest.Config{"acme-email": fmt.Sprintf("ops%d@example.test", random.Int())}))
			case 3:
				a.answerAt("/", problem(503, "serverInternal", "maintenance", "60"))
			default:
				a.run("retry-requests", nil)
			}
			a.stumble(5*time.Minute, faults)
			a.answerAt("", nil)
			a.stumble(5*time.Minute, faults)
		}
		a.stumble(22*time.Hour, faults)
	}

	failures := a.seen(failed, "bad.test")
	t.Logf("%d orders, at most %d in 3 h; %d failed validations, at most %d in an hour; state of %d bytes",
		len(a.seen(ordered)), mostWithin(a.seen(ordered), 3*time.Hour), len(failures), mostWithin(failures, time.Hour), len(a.peers().AppData(a.issuer)["state"]))
	assert.Greater(t, len(failures), 28, "it never gives up")
	assert.Less(t, mostWithin(failures, time.Hour), 5)
	assert.LessOrEqual(t, mostWithin(a.seen(ordered), 3*time.Hour), 300)
	assert.Equal(t, 5, mostWithin(a.seen(finalized, "greedy.test"), 7*day))
	assert.Len(t, a.seen(finalized, "steady.test"), 1)
	assert.Len(t, a.seen(registered), 1)

	a.setUnreachable("bad.test", false)
	a.wait(day + time.Hour)
	for i, host := range []string{"steady.test", "bad.test", "www.test", "greedy.test"} {
		a.verify(requests[i], host)
	}
	assert.Regexp(t, "^active", a.status())
}

func TestANameThatKeepsFailingIsTriedAboutOnceADayHoweverItIsAskedFor(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	a.setUnreachable("bad.test", true)
	for range 4 * 24 {
		a.app.ask(a.request("bad.test"))
		a.wait(time.Hour)
	}
	assert.InDelta(t, 12, len(a.seen(failed)), 1)
}

func TestOnlyLetsEncryptIsHeldToItsWeeklyLimits(t *testing.T) {
	t.Parallel()
	for identity, want := range map[string]int{"letsencrypt.org": 50, "ca.example": 52} {
		t.Run(identity, func(t *testing.T) {
			t.Parallel()
			a := newACME(t, 1, acmetest.Options{CAAIdentity: identity}, nil)
			var requests []request
			for i := range 52 {
				requests = append(requests, a.request(fmt.Sprintf("n%d.shop.test", i)))
			}
			elsewhere := a.request("blog.test")
			a.obtain(append(requests, elsewhere)...)
			a.verify(elsewhere, "blog.test")
			assert.Len(t, a.seen(finalized), want+1)
		})
	}
}

func TestAnOrderOfALostAccountIsPlacedAgainAtOnce(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	r := a.request("a.test")
	a.app.ask(r)
	require.Len(t, a.seen(ordered), 1)
	a.loseKey("acme-key-1")
	a.wait(time.Minute)
	a.verify(r, "a.test")
}

func TestATypoThatIsCorrectedOrdersNothingAgain(t *testing.T) {
	t.Parallel()
	a := newACME(t, 1, acmetest.Options{}, nil)
	r := a.request("a.test")
	a.obtain(r)
	leaf := a.verify(r, "a.test")
	// By now the order has been dropped, so its certificate cannot be fetched again.
	a.wait(day)
	a.obtain(r, a.request("b.test"))
	for _, typo := range []jujutest.Config{{"acme-profile": "classic2"}, {"acme-server": a.ca.Directory + "s"}} {
		a.configure(typo)
		require.Regexp(t, "^blocked: cannot use the ACME server", a.status())
		a.configure(jujutest.Config{"acme-profile": nil, "acme-server": a.ca.Directory})
		a.wait(time.Minute)
		assert.Len(t, a.seen(ordered), 2, typo)
		assert.True(t, leaf.Equal(a.verify(r, "a.test")), typo)
	}
}
