package juju_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

type offer struct {
	Host  string   `json:"host"`
	Port  int      `json:"port"`
	Paths []string `json:"paths"`
}

func TestAStructSurvivesADatabag(t *testing.T) {
	t.Parallel()
	for _, text := range awkward() {
		var got offer
		want := offer{Host: text, Port: 80, Paths: []string{text}}
		require.NoError(t, must(juju.EncodeDatabag(want)).Decode(&got))
		assert.Equal(t, want, got)
	}
}

func TestEncodingWritesJSONForEachKeyAndDeletesNulls(t *testing.T) {
	t.Parallel()
	assert.Equal(t, juju.Databag{"host": `"a&b"`, "port": "80", "paths": ""}, must(juju.EncodeDatabag(offer{Host: "a&b", Port: 80})))
	_, err := juju.EncodeDatabag([]int{1})
	assert.ErrorIs(t, err, errors.NotValid)
}

func TestDecodingTakesPlainTextAndNamesABadKey(t *testing.T) {
	t.Parallel()
	var got offer
	err := juju.Databag{"host": "10.0.0.7", "paths": `["/"`, "port": "80", "egress-subnets": "10.0.0.7/32"}.Decode(&got)
	assert.ErrorIs(t, err, errors.NotValid)
	assert.ErrorContains(t, err, `key "paths"`)
	assert.Equal(t, offer{Host: "10.0.0.7", Port: 80}, got)
}
