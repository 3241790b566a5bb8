package ingressauth

import (
	"fmt"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func withData(data string) juju.Databag {
	return juju.Databag{"_supported_versions": "- v1\n", "data": data}
}

func TestCapturedRequest(t *testing.T) {
	t.Parallel()
	theirs := wiretest.Load(t, "ingress/sdi-auth-requirer").Databag
	want := Service{"oidc-gatekeeper", 8080, []string{"cookie", "X-Auth-Token"}, []string{"kubeflow-userid"}}
	assert.Equal(t, Request{State: ingress.Ready, Service: want}, decodeRequest(theirs))

	ours, err := encode(want)
	require.NoError(t, err)
	assert.YAMLEq(t, theirs["data"], ours)
}

func TestOurDataMeetsTheSchemaAndHasBothLists(t *testing.T) {
	t.Parallel()
	ours, err := encode(Service{Name: "on", Port: 80})
	require.NoError(t, err)
	var document map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(ours), &document))
	assert.Equal(t, []any{}, document[requestHeadersKey])
	assert.Equal(t, []any{}, document[responseHeadersKey])
	assert.NoError(t, wiretest.Schema(t, "sdi-ingress-auth-v1-requirer").Validate(document))
}

func TestDecode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		theirs juju.Databag
		want   Request
	}{
		"silence is pending":         {nil, Request{State: ingress.Pending}},
		"versions alone are pending": {withData(""), Request{State: ingress.Pending}},
		"the lists are optional":     {withData("service: a\nport: 80"), Request{State: ingress.Ready, Service: Service{Name: "a", Port: 80}}},
		"spaces and repeats are dropped": {
			withData("service: a\r\nport: '80'\r\nallowed-request-headers: ['Cookie ', cookie,]"),
			Request{State: ingress.Ready, Service: Service{Name: "a", Port: 80, RequestHeaders: []string{"Cookie"}}},
		},
	} {
		assert.Equal(t, c.want, decodeRequest(c.theirs), name)
	}
}

func TestBadRequestsSayWhy(t *testing.T) {
	t.Parallel()
	const base = "service: a\nport: 80\nallowed-response-headers: "
	var many strings.Builder
	for i := range 101 {
		fmt.Fprintf(&many, "\n- h%d", i)
	}
	for data, want := range map[string]string{
		"port: 80":                   "service is missing",
		"service: a":                 "port is missing",
		"service: a/b\nport: 80":     `service "a/b" must be`,
		base + "cookie":              "must be a list of strings",
		base + "['a b']":             `has "a b", which is not an HTTP header name`,
		base + "[':authority']":      "not an HTTP header name",
		base + `["a\r\nb"]`:          "not an HTTP header name",
		base + "['']":                "not an HTTP header name",
		base + many.String():         "has 101 names; the limit is 100",
		strings.Repeat("# x\n", 1e4): "the limit is 16384",

		base + "[" + strings.Repeat("a", 257) + "]": "not an HTTP header name",
	} {
		got := decodeRequest(withData(data))
		assert.Equal(t, ingress.Invalid, got.State, want)
		assert.ErrorContains(t, got.Err, want)
		assert.ErrorIs(t, got.Err, errors.NotValid)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("service: a\nport: 80\nallowed-request-headers: [cookie, '*', '~', '1']\n")
	f.Fuzz(func(t *testing.T, data string) {
		request := decodeRequest(withData(data))
		if request.State == ingress.Invalid {
			require.ErrorIs(t, request.Err, errors.NotValid)
			require.NotContains(t, request.Err.Error(), "\n")
		}
		if request.State != ingress.Ready {
			require.Zero(t, request.Service)
			return
		}
		again, err := encode(request.Service)
		if err != nil { // indentation can take it over the limit
			require.ErrorContains(t, err, "bytes long")
			return
		}
		require.Equal(t, request, decodeRequest(withData(again)))
	})
}
