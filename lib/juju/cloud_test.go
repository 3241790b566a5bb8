package juju_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestTheCloudNeedsTrust(t *testing.T) {
	t.Parallel()
	run(t, jujutest.State{Trust: true}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, "kubernetes", must(h.Cloud(ctx)).Type)
	})
	run(t, jujutest.State{}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		_, err := h.Cloud(ctx)
		assert.ErrorIs(t, err, errors.Forbidden)
	})
}

func TestTheCredentialIsReadInFullAndNotPrinted(t *testing.T) {
	t.Parallel()
	agent := newScripted(t, "update-status")
	agent.answers["credential-get"] = `{"type":"openstack","name":"n","region":"r","endpoint":"e","identity-endpoint":"i","storage-endpoint":"s",
		"credential":{"auth-type":"userpass","attrs":{"password":"hunter2"},"redacted":["key"]},
		"cacertificates":["ca"],"skip-tls-verify":true,"is-controller-cloud":true}`
	agent.run(t, func(ctx context.Context, h *juju.Hook) {
		cloud := must(h.Cloud(ctx))
		assert.Equal(t, juju.Cloud{
			Type: "openstack", Name: "n", Region: "r", Endpoint: "e", IdentityEndpoint: "i", StorageEndpoint: "s",
			Credential:     juju.CloudCredential{AuthType: "userpass", Attributes: password("hunter2"), Redacted: []string{"key"}},
			CACertificates: []string{"ca"}, SkipTLSVerify: true, IsControllerCloud: true,
		}, cloud)
		assert.NotContains(t, fmt.Sprintf("%+v", cloud), "hunter2")
	})
}
