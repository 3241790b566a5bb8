package acme

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests name public servers, so none of them makes a client.

func TestTheServerMayBeTypedOrPasted(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                            "",
		` "" `:                        "",
		"letsencrypt":                 letsEncrypt,
		"Let’s Encrypt\n":             letsEncrypt,
		"letsencrypt-prod":            letsEncrypt,
		"“letsencrypt_staging”":       letsEncryptStaging,
		"<" + letsEncrypt + ">":       letsEncrypt,
		"HTTPS://CA.Example:443/Dir ": "https://ca.example/Dir",
	} {
		got, err := parseDirectory(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"zerossl", "ca.example/dir", "http://ca.example/dir", "https://", "https://me:hunter2@ca.example/dir"} {
		_, err := parseDirectory(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheModelsProxyIsFollowed(t *testing.T) {
	t.Parallel()
	chosen := func(env map[string]string) string {
		url, err := proxy(func(name string) string { return env[name] })(httptest.NewRequest(http.MethodGet, "https://ca.example/dir", nil))
		require.NoError(t, err)
		return fmt.Sprint(url)
	}
	assert.Equal(t, "<nil>", chosen(nil))
	assert.Equal(t, "http://new:3128", chosen(map[string]string{"JUJU_CHARM_HTTPS_PROXY": "http://new:3128", "HTTPS_PROXY": "http://old:3128"}))
	assert.Equal(t, "http://old:3128", chosen(map[string]string{"HTTPS_PROXY": "http://old:3128"}))
	assert.Equal(t, "<nil>", chosen(map[string]string{"JUJU_CHARM_HTTPS_PROXY": "http://new:3128", "JUJU_CHARM_NO_PROXY": ".example"}))
}

func TestTheResponderAnswersTokensAndNothingElse(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]int{challengePath + "a-Z_9": 200, challengePath: 404, challengePath + "a<b>c": 404, challengePath + "a/b": 404, "/a": 404} {
		answer := httptest.NewRecorder()
		(&responder{suffix: ".print"}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		assert.Equal(t, want, answer.Code, path)
		assert.Equal(t, want == 200, answer.Body.String() == "a-Z_9.print", path)
	}
}

func TestLimitsCountByRegisteredDomain(t *testing.T) {
	t.Parallel()
	assert.Equal(t, names{"192.0.2.1/32", "2001:db8::/64", "a.co.uk", "b.co.uk"},
		names{"x.a.co.uk", "y.a.co.uk", "b.co.uk", "192.0.2.1", "2001:db8::1", "2001:db8::2"}.domains())
}

func TestNoMoreThan300OrdersArePlacedIn3Hours(t *testing.T) {
	t.Parallel()
	var account Account
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range 300 {
		now := start.Add(time.Duration(i) * time.Second)
		order := &Order{Names: names{fmt.Sprintf("n%d.test", i)}, At: now}
		require.Zero(t, account.hold(order, now))
		account.record(order, now)
	}
	next := &Order{Names: names{"a.test"}}
	assert.Equal(t, start.Add(3*time.Hour), account.hold(next, start.Add(time.Hour)).until)
	account.record(next, start.Add(4*time.Hour))
	assert.Len(t, account.Orders, 1)
}
