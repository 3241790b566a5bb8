package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

const cleanHosts = `shop.example: shop
api.example: {application: api, provider: corporate-ca}
"*.tenant.example": {application: tenants, secret: "secret:abc"}
`

func TestHostsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	want := []Host{
		{Name: "shop.example", Application: "shop"},
		{Name: "api.example", Application: "api", Provider: "corporate-ca"},
		{Name: "*.tenant.example", Application: "tenants", Secret: "secret:abc"},
	}
	for name, text := range map[string]string{
		"clean":                cleanHosts,
		"saved on Windows":     "\ufeff" + strings.ReplaceAll(cleanHosts, "\n", "\r\n"),
		"indented":             "\n    " + strings.ReplaceAll(cleanHosts, "\n", "\n    "),
		"a bare wildcard":      strings.ReplaceAll(cleanHosts, `"`, ""),
		"curly quotes":         strings.NewReplacer(`"*.tenant.example"`, "“*.tenant.example”", `"secret:abc"`, "“secret:abc”").Replace(cleanHosts),
		"capitals and a URL":   strings.NewReplacer("shop.example: shop", "https://Shop.Example./: Shop", "provider", "Provider").Replace(cleanHosts),
		"a list":               "- " + strings.ReplaceAll(strings.TrimSpace(cleanHosts), "\n", "\n- "),
		"one line":             "{" + strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(cleanHosts, `"`, "")), "\n", ", ") + "}",
		"documents, a comment": "---\n# sites\n" + strings.ReplaceAll(cleanHosts, "\n", "\n---\n"),
		"JSON": `{"shop.example":"shop","api.example":{"application":"api","provider":"corporate-ca"},
			"*.tenant.example":{"application":"tenants","secret":"secret:abc"}}`,
	} {
		hosts, err := ParseHosts(text)
		require.NoError(t, err, name)
		assert.Equal(t, want, hosts, name)
	}
}

func TestABadHostIsNamedWithItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"shop.example:shop":                             "line 1 has no colon and space after a host",
		"shop.example=shop":                             "line 1 has no colon and space after a host",
		"./hosts.yaml":                                  "put @ before the name",
		"a.example: a, b.example: b":                    "write one host on each line",
		"a.example: a\nA.example.: b":                   "line 2: a.example is listed twice",
		"a.example:":                                    "line 1: a.example: application is missing",
		"a.example: [a, b]":                             "give one application",
		"a.example, b.example: a":                       "is 2 names; give one",
		"a..example: a":                                 "empty label",
		"192.0.2.1: a":                                  "is not a DNS name",
		"intranet: a":                                   "line 1: intranet: it has no dot",
		"a_b.example: a":                                "is not a DNS name",
		"hosts:\n  a.example: a":                        `remove the line "hosts:"`,
		"a.example:\n\tapplication: a":                  "line 2 is indented with a tab",
		"```yaml\na.example: a\n```":                    "line 1 is a Markdown code fence",
		"a.example: a\nprovider: ca":                    "line 2: provider belongs to a host",
		"a.example: {app: a}":                           `"app" is unknown`,
		"a.example: {application: a, provider: }":       "provider is missing",
		"a.example: {application: a, secret: my-cert}":  "secret must be the URI",
		"a: {application: a, provider: p, secret: s}":   "both a provider and a secret",
		"shop: shop.example":                            "application \"shop.example\" must be",
		strings.Repeat("# padding\n", maxHostsSize/5+1): "the limit is 65536",
	} {
		_, err := ParseHosts(text)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzHosts(f *testing.F) {
	for _, seed := range []string{cleanHosts, "a.example: &a {application: a}\nb.example: *a", "- *.a.b: c", "? [a]\n: b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hosts, _ := ParseHosts(text) // what is refused gives none
		for _, host := range hosts {
			require.NoError(t, field.Label("id", HostID(host.Name)))
			require.LessOrEqual(t, len(HostID(host.Name)), 32)
			require.NoError(t, field.Label("application", host.Application))
		}
	})
}
