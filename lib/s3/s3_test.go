package s3_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/sidetest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/s3"
)

const root = "-----BEGIN CERTIFICATE-----\ncm9vdA==\n-----END CERTIFICATE-----\n"

func asking(got *s3.Bucket) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) (err error) {
		*got, err = s3.Requirer{Endpoint: sidetest.Endpoint}.Ask(ctx, h, s3.Request{Path: "backups"})
		if err == nil {
			h.Report(got.Status)
		}
		return err
	}
}

func answered(theirs juju.Databag) jujutest.State {
	return sidetest.Related(jujutest.RelationState{RemoteApp: "store", RemoteAppData: theirs})
}

func TestVersion0GivesItsKeysInClear(t *testing.T) {
	t.Parallel()
	var got s3.Bucket
	out := sidetest.Run(t, asking(&got), answered(juju.Databag{
		"access-key": "12345678", "secret-key": "null", "bucket": "2024", "endpoint": "https://s3.example", "region": "eu-1",
		"s3-uri-style": "path", "s3-api-version": "4", "storage-class": "cold", "attributes": `["a=b"]`, "tls-ca-chain": fmt.Sprintf("[%q]", root),
	}))
	assert.Equal(t, s3.Bucket{
		Status: juju.Active(""), Name: "2024", Path: "backups", AccessKey: "12345678", SecretKey: "null", Endpoint: "https://s3.example",
		Region: "eu-1", PathStyle: true, APIVersion: "4", StorageClass: "cold", CA: root, Attributes: []string{"a=b"},
	}, got)
	assert.NotRegexp(t, "12345678|null", fmt.Sprintf("%v %+v %#v %v", got, &got, got, got.LogValue()))
	assert.Equal(t, juju.Databag{
		"bucket": "my-app", "path": "backups", "lib-version": "1.0", "version": "1", "requested-secrets": `["access-key","secret-key"]`,
	}, out.Relations[0].AppData)
}

func TestVersion1GivesItsKeysInASecret(t *testing.T) {
	t.Parallel()
	in := answered(juju.Databag{"secret-extra": jujutest.SecretURI("keys"), "version": "1", "path": "theirs", "attributes": "a=b, c=d,"})
	in.Secrets = []jujutest.SecretState{{URI: jujutest.SecretURI("keys"), Content: jujutest.SecretContent{"access-key": "a", "secret-key": "s"}}}
	var got s3.Bucket
	sidetest.Run(t, asking(&got), in)
	assert.Equal(t, s3.Bucket{
		Status: juju.Active(""), Name: "my-app", Path: "theirs", AccessKey: "a", SecretKey: "s", Attributes: []string{"a=b", "c=d"},
	}, got)
	sidetest.Check(t, asking(&got), in)
}

func TestAShortApplicationNameStillMakesABucketName(t *testing.T) {
	t.Parallel()
	in := answered(nil)
	in.App = "db"
	assert.Equal(t, "db-bucket", sidetest.Run(t, asking(new(s3.Bucket)), in).Relations[0].AppData["bucket"])
}

func TestTheChainIsPEMHoweverItCame(t *testing.T) {
	t.Parallel()
	chain := fmt.Sprintf(`[%q, %q, "cm9vdA==", ""]`, root[:len(root)-1], base64.StdEncoding.EncodeToString([]byte(root)))
	var got s3.Bucket
	sidetest.Run(t, asking(&got), answered(juju.Databag{"access-key": "a", "secret-key": "s", "tls-ca-chain": chain}))
	require.True(t, got.Ready())
	assert.Equal(t, root+root+root, got.CA)
}

func TestWithoutABucketTheStatusSaysWhy(t *testing.T) {
	t.Parallel()
	chain := func(text string) jujutest.State {
		return answered(juju.Databag{"access-key": "a", "secret-key": "s", "tls-ca-chain": text})
	}
	for want, in := range map[string]jujutest.State{
		"blocked: no bucket; integrate my-app:link with a provider of s3":                                   sidetest.Related(),
		"waiting: waiting for a bucket from store":                                                          answered(juju.Databag{"bucket": "b", "access-key": "a"}),
		"blocked: cannot use the bucket of store: tls-ca-chain must be a JSON list of text":                 chain("[1]"),
		"blocked: cannot use the bucket of store: tls-ca-chain has an entry that is neither PEM nor base64": chain(`["?"]`),
	} {
		var got s3.Bucket
		assert.Equal(t, want, sidetest.Run(t, asking(&got), in).Status.String())
		assert.False(t, got.Ready())
	}
}
