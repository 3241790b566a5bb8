package juju_test

import (
	"net/netip"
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

type plainAddress struct {
	IP netip.Addr `json:"ip,omitzero" databag:"plain"`
}

type plainLogin struct {
	plainAddress
	Password string  `json:"password" databag:"plain"`
	Hint     *string `json:"hint" databag:"plain"`
	Port     int     `json:"port" databag:"plain"`
	TLS      bool    `json:"tls" databag:"plain"`
	Host     string  `json:"host" databag:"json"`
}

func TestAPlainFieldHoldsAnyTextAsItIs(t *testing.T) {
	t.Parallel()
	for _, text := range append(awkward(), "hunter2", "12345678", `"quoted"`, "[]") {
		want := plainLogin{plainAddress{netip.MustParseAddr("::1")}, text, &text, 5432, true, "db"}
		data := must(juju.EncodeDatabag(want))
		assert.Equal(t, juju.Databag{"ip": "::1", "password": text, "hint": text, "port": "5432", "tls": "true", "host": `"db"`}, data)
		var got plainLogin
		require.NoError(t, data.Decode(&got))
		assert.Equal(t, want, got)
	}
	assert.Equal(t, juju.Databag{"password": "", "hint": "", "port": "0", "tls": "false", "host": `""`}, must(juju.EncodeDatabag(&plainLogin{})))
}

func TestATaggedFieldRefusesTheOtherForm(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]string{"host": "db", "port": `"5432"`} {
		var got plainLogin
		err := juju.Databag{key: value, "tls": "True"}.Decode(&got)
		assert.ErrorIs(t, err, errors.NotValid)
		assert.ErrorContains(t, err, `key "`+key+`"`)
		assert.Equal(t, plainLogin{TLS: true}, got)
	}
}

func TestAMistakenTagIsRefusedBothWays(t *testing.T) {
	t.Parallel()
	for message, value := range map[string]any{
		`field Name has the databag tag "text"; use plain or json`: &struct {
			Name string `databag:"text"`
		}{},
		"field Names is a []string, which has no plain form; tag it json": &struct {
			Names []string `databag:"plain"`
		}{},
	} {
		_, err := juju.EncodeDatabag(value)
		assert.EqualError(t, err, message)
		assert.EqualError(t, juju.Databag{}.Decode(value), message)
	}
}
