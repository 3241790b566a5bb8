package e2e

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

func TestNoRequestFailsThroughRenewalsALeaderChangeAndAScaleDown(t *testing.T) {
	t.Parallel()
	m := newModel(t)
	// Each certificate lasts an hour, is backdated a minute, and so is due 42 s
	// after signing: the charm's own alarm renews it, and none can expire.
	site := m.deployGatewayOnTraefik("renew-at=0.028")
	prefix := m.deployApplication("shop", "strip-prefix=true")
	m.juju("scale-application", "gateway-tls", "3")
	m.awaitAll(jujucli.HasUnits("gateway-tls", 3))
	m.deployIssuer("certificate-validity=1h")
	m.reach(jujucli.Reports("gateway-tls", "active", regexp.MustCompile("^serving HTTPS")))
	ca, url, want := m.issuerCA(), site.HTTPS(prefix+"/basket"), "200 shop got /basket"
	m.awaitPage(site, url, ca, want)

	s := startStream(t, site, url, ca, want)
	s.awaitRenewal(m)
	s.during("the election")
	m.juju("sim", "elect", "gateway-tls/2")
	m.reach(jujucli.Leads("gateway-tls", "gateway-tls/2"))
	s.awaitRenewal(m)
	s.during("the scale-down")
	m.juju("scale-application", "gateway-tls", "1")
	m.reach(jujucli.HasUnits("gateway-tls", 1))
	s.awaitRenewal(m)
	s.stop()

	require.NoError(t, s.failure())
	t.Logf("%d requests over %d keys", s.requests, len(s.keys))
	assert.GreaterOrEqual(t, len(s.keys), 4)
}

// reach waits for conditions while renewals go on, which may leave no pause.
func (m model) reach(conditions ...jujucli.Condition) {
	m.t.Helper()
	_, err := m.Reach(m.t.Context(), conditions...)
	require.NoError(m.t, err)
}

// stream sends up to 20 requests a second, each with a handshake of its own.
type stream struct {
	t    *testing.T
	stop func()

	mu       sync.Mutex
	phase    string
	requests int
	failures []error
	keys     map[string]bool
}

func startStream(t *testing.T, site rig.Site, url string, ca []byte, want string) *stream {
	s := &stream{t: t, phase: "the first certificate", keys: map[string]bool{}}
	request := func() {
		page, err := site.Fetch(t.Context(), url, ca)
		if err == nil && page.String() != want {
			err = fmt.Errorf("got %q", page)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests++
		if err != nil {
			s.failures = append(s.failures, fmt.Errorf("at %s, during %s: %w", time.Now().Format(time.StampMilli), s.phase, err))
		} else {
			s.keys[string(page.Certificate.RawSubjectPublicKeyInfo)] = true
		}
	}
	request()

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			request()
		}
	})
	s.stop = func() { cancel(); running.Wait() }
	t.Cleanup(s.stop)
	return s
}

// during names what the test is doing, for the failures from now on.
func (s *stream) during(phase string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phase = phase
}

// failure describes the first failed request, or is nil.
func (s *stream) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d requests failed, the first %w", len(s.failures), s.requests, s.failures[0])
}

// awaitRenewal waits until a request is served on a key not seen so far.
func (s *stream) awaitRenewal(m model) {
	s.t.Helper()
	before := s.keysSeen()
	s.during(fmt.Sprintf("the wait for key %d", before+1))
	err := rig.Eventually(s.t.Context(), func(context.Context) error {
		if s.keysSeen() == before && s.failure() == nil {
			return fmt.Errorf("no renewal: still %d keys seen", before)
		}
		return nil
	})
	require.NoError(s.t, s.failure())
	if err != nil {
		m.reach() // A failed hook would be the cause.
	}
	require.NoError(s.t, err)
}

func (s *stream) keysSeen() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.keys)
}
