package juju_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestABinaryValueIsReadWhole(t *testing.T) {
	t.Parallel()
	in := withLogin(jujutest.AppOwned)
	in.Secrets[0].Content = jujutest.SecretContent{"pfx": "\x30\x82\xff\x00", "password": "\ufffd"}
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		id := must(h.SecretInfo(ctx, login)).ID
		for _, read := range []func(context.Context, juju.SecretRef) (juju.SecretContent, error){h.Secret, h.PeekSecret, h.TrackedSecret} {
			assert.Equal(t, map[string]string(in.Secrets[0].Content), map[string]string(must(read(ctx, id))))
		}
	})
}
