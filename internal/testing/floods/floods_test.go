package floods_test

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/certtransfer"
	"github.com/gateway-tls/gateway-tls/lib/database"
	"github.com/gateway-tls/gateway-tls/lib/forwardauth"
	"github.com/gateway-tls/gateway-tls/lib/ingress"
	"github.com/gateway-tls/gateway-tls/lib/ingressauth"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/s3"
	"github.com/gateway-tls/gateway-tls/lib/tracing"
)

const link = "link"

func errorOf[T any](_ T, err error) error { return err }

func provideIngress(ctx context.Context, h *juju.Hook) error {
	requests, err := ingress.Provider{Endpoint: link}.Requests(ctx, h)
	return errors.Join(err, requests[0].Err)
}

// refusal returns what a charm's code returns or reports of the other side's databag.
func refusal(t *testing.T, code juju.Charm, theirs juju.Databag) (said error) {
	t.Helper()
	charm, err := jujutest.NewCharm(jujutest.Inline("{name: app, requires: {link: any}}"), func(ctx context.Context, h *juju.Hook) error {
		said = code(ctx, h)
		return nil
	})
	require.NoError(t, err)
	relation := jujutest.RelationState{Endpoint: link, RemoteAppData: theirs}
	out, err := charm.Run(t.Context(), jujutest.State{Leader: true, Relations: []jujutest.RelationState{relation}}, relation.Changed())
	require.NoError(t, err)
	if out.Status.Name != "active" {
		return errors.New(out.Status.Message)
	}
	return said
}

// The tests of package tlscerts do the same for its two sides.
func TestAFloodInOneValueIsRefusedBriefly(t *testing.T) {
	if !tooltest.UnderMemoryCap(t, 384<<20) {
		return
	}
	flood := "[" + strings.Repeat("{},", 5<<20) + "{}]"
	kubeflow := juju.Databag{"_supported_versions": "[v1]"}
	for _, c := range []struct {
		key    string
		others juju.Databag
		code   juju.Charm
		want   string
	}{
		{"name", juju.Databag{"model": "m", "port": "80"}, provideIngress, "[{},{}"},
		{"data", kubeflow, provideIngress, "the limit is"},
		{"ingress", nil, func(ctx context.Context, h *juju.Hook) error {
			return errorOf(ingress.Requirer{Endpoint: link}.Ask(ctx, h, ingress.Options{Port: 80}))
		}, "the limit is"},
		{"data", kubeflow, func(ctx context.Context, h *juju.Hook) error {
			requests, err := ingressauth.Provider{Endpoint: link}.Requests(ctx, h)
			return errors.Join(err, requests[0].Err)
		}, "the limit is"},
		{"certificates", nil, func(ctx context.Context, h *juju.Hook) error {
			return errorOf(certtransfer.Requirer{Endpoint: link}.Certificates(ctx, h))
		}, "the limit is"},
		{"app_names", juju.Databag{"decisions_address": `"http://auth:4180"`}, func(ctx context.Context, h *juju.Hook) error {
			offers, err := forwardauth.Requirer{Endpoint: link}.Offers(ctx, h)
			return errors.Join(err, offers[0].Err)
		}, "app_names"},
		{"receivers", nil, func(ctx context.Context, h *juju.Hook) error {
			return errorOf(tracing.Requirer{Endpoint: link}.Ask(ctx, h, tracing.Protocol("otlp_http")))
		}, "receivers"},
		{"endpoints", nil, func(ctx context.Context, h *juju.Hook) error {
			return errorOf(database.Requirer{Endpoint: link}.Ask(ctx, h, database.Request{}))
		}, "the limit is"},
		{"attributes", juju.Databag{"access-key": "a", "secret-key": "s"}, func(ctx context.Context, h *juju.Hook) error {
			return errorOf(s3.Requirer{Endpoint: link}.Ask(ctx, h, s3.Request{}))
		}, "the limit is"},
		{"list", juju.Databag{"name": "kept"}, func(ctx context.Context, h *juju.Hook) error {
			relations, _ := h.Relations(ctx, link)
			theirs, _ := relations[0].RemoteAppData(ctx)
			var named struct{ Name string }
			assert.NoError(t, theirs.Decode(&named), "a key without a field is ignored")
			assert.Equal(t, "kept", named.Name)
			return theirs.Decode(&struct{ List []struct{ A, B, C string } }{})
		}, `"list": it has more than 50000 elements`},
	} {
		theirs := juju.Databag{c.key: flood}
		maps.Copy(theirs, c.others)
		if err := refusal(t, c.code, theirs); assert.ErrorContains(t, err, c.want, c.key) {
			assert.Less(t, len(err.Error()), 400, c.key)
		}
	}
}

func TestAFloodOfKeysIsNotDecoded(t *testing.T) {
	t.Parallel()
	theirs := juju.Databag{}
	for i := range 50_001 {
		theirs[strconv.Itoa(i)] = `"\\`
	}
	assert.ErrorContains(t, refusal(t, provideIngress, theirs), "more than 50000 keys")
	delete(theirs, "0")
	assert.NoError(t, refusal(t, provideIngress, theirs))
}
