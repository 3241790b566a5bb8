package gateway

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAMisspeltProviderOrApplicationChangesNothing(t *testing.T) {
	const misspeltProvider = "is not related; correct hosts, or run: juju integrate gateway-tls:certificates corprate"
	eachKind(t, func(t *testing.T, kind string) {
		s := newSites(t, kind, 2)
		_, uri, _ := strings.Cut(s.hosts, "secret: ")
		before, keys := s.objects(), s.keys()
		for _, typo := range []struct{ old, typed, status string }{
			{"provider: corporate", "provider: corprate", "api.example keeps its earlier certificate, since corprate " + misspeltProvider},
			{"shop.example: shop", "shop.example: {application: shop, provider: corprate}", "shop.example keeps its earlier certificate"},
			{"secret: " + uri, "provider: corprate}", "*.tenant.example keeps its earlier certificate"},
			{"application: api", "application: apo", "api.example still leads to api, since apo is not related; correct hosts, or run: juju integrate gateway-tls:ingress apo"},
		} {
			s.configure(settings{"hosts": strings.Replace(s.hosts, typo.old, typo.typed, 1)})
			assert.Contains(t, s.look(), "blocked: "+typo.status)
			assert.True(t, assert.ObjectsAreEqual(before, s.objects()), typo.typed)
			assert.Equal(t, keys, s.keys(), typo.typed)
			assert.Equal(t, []string{"api.example"}, s.corporate.requestedNames(), typo.typed)
			s.configure(settings{"hosts": s.hosts})
			assert.Regexp(t, "^active", s.status())
		}
	})
}

func TestAHostKeepsItsCertificateUntilItsNewProviderHasSigned(t *testing.T) {
	t.Parallel()
	s := newSites(t, "istio", 2)
	secret := hostSecretRef("api.example")
	s.configure(settings{"hosts": strings.Replace(s.hosts, "provider: corporate", "provider: next", 1)})
	s.jump(61 * day)
	s.corporate.signAll()
	s.public.signAll()
	old := s.leafIn(secret)
	assert.WithinDuration(t, s.controller.Now(), old.NotBefore, time.Minute, "renewal goes on")

	next := s.provider("next")
	assert.Regexp(t, "^active: .*waiting for next to sign", s.status())
	assert.Equal(t, old, s.leafIn(secret))
	next.signAll()
	assert.Equal(t, next.newest().RawSubjectPublicKeyInfo, s.leafIn(secret).RawSubjectPublicKeyInfo)
	assert.NotContains(t, s.corporate.requestedNames(), "api.example")

	next.remove()
	assert.False(t, s.exists(secret), "a removal is still terminal")
}

func TestAHostStaysOnTheDefaultCertificateUntilItsProviderHasSigned(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		w := newWorld(t, 1, settings{"gateway-kind": kind, "require-tls": true, "csr-domain-name": "www.example shop.example", "hosts": "shop.example: shop"})
		w.route("shop")
		w.secure()
		w.configure(settings{"hosts": "shop.example: {application: shop, provider: corporate}"})
		assert.Contains(t, w.look(), "blocked: shop.example keeps its earlier certificate")
		assert.Equal(t, "shop", w.visit("https://shop.example/"))

		corporate := w.provider("corporate")
		assert.Equal(t, "shop", w.visit("https://shop.example/"))
		corporate.signAll().remove()
		assert.Contains(t, w.look(), "blocked: shop.example has no certificate")
	})
}
