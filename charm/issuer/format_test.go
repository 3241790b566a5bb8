package issuer

import (
	"crypto/x509"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzDecodeState(f *testing.F) {
	text, err := os.ReadFile("testdata/format-1.json")
	require.NoError(f, err)
	var fixture struct{ Peers map[string]string }
	require.NoError(f, json.Unmarshal(text, &fixture))
	f.Add(fixture.Peers[stateKey])
	f.Add(`{"format":1,"bridged":true,"tickets":{"a":{"relation":1,"denials":2,"retry-at":"2030-01-01T00:00:00Z"}}}`)
	f.Add(`{"format":1,"roots":[{"certificate":null}]}`)
	f.Add(`{"format":1,"acme":{"accounts":{"https://ca.test":{"orders":[null]}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		decoded, err := decodeState(text)
		if err != nil {
			return
		}
		require.NotContains(t, decoded.Roots.Certificates(), (*x509.Certificate)(nil))
		encoded, err := json.Marshal(decoded)
		require.NoError(t, err)
		_, err = decodeState(string(encoded))
		require.NoError(t, err)
	})
}

func TestHistoriesKeepTheirStoredForm(t *testing.T) {
	t.Parallel()
	const stored = `{"format":1,"bridged":true,"tickets":{` +
		`"a":{"relation":1,"spent":"uid-1","serial":"ab","renew-at":"2030-01-01T00:00:00Z"},` +
		`"b":{"relation":2,"spent":"uid-2","denials":2,"failures":1,"retry-at":"2030-01-01T00:00:00Z","invalid":true,"why":"failed: x"}}}`
	decoded, err := decodeState(stored)
	require.NoError(t, err)
	encoded, err := json.Marshal(decoded)
	require.NoError(t, err)
	require.JSONEq(t, stored, string(encoded))
}
