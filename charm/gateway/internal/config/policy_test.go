package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAVersionOfTLSIsReadInEverySpelling(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]TLSVersion{
		"": "", " ": "", "1.2": TLS12, `"1.3"`: TLS13, "1,3": TLS13, "TLSv1.3": TLS13, "TLS 1.2": TLS12, "TLSV1_3": TLS13, "VersionTLS13\r\n": TLS13,
	} {
		got, err := parseTLSVersion(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"1.1", "1.4", "tls", "1.2,1.3", "modern"} {
		_, err := parseTLSVersion(text)
		require.ErrorContains(t, err, "is not 1.2 or 1.3", text)
	}
}

func TestAnnotationsAreReadAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	want := map[string]string{"lb.example/internal": "true", "lb.example/subnets": "a,b", "lb.example/tags": "env=prod,team=web"}
	for _, text := range []string{
		"lb.example/internal=true,lb.example/subnets=a,b,lb.example/tags=env=prod,team=web",
		` lb.example/internal = "true", lb.example/subnets="a,b", lb.example/tags=“env=prod,team=web”, `,
		"\ufefflb.example/internal=true\r\n\r\n# private\r\nlb.example/subnets=a,b\r\nlb.example/tags=env=prod,team=web\r\n",
		"lb.example/internal: true\nlb.example/subnets: a,b # two zones\nlb.example/tags: env=prod,team=web",
		"lb.example/internal:\u00a0true\nlb.example/subnets:\u00a0a,b\nlb.example/tags:\u00a0env=prod,team=web",
		"lb.example/internal: true, lb.example/subnets: a,b, lb.example/tags: env=prod,team=web",
		"  annotations:\n    lb.example/internal: 'true'\n    lb.example/subnets: a,b\n    lb.example/tags: env=prod,team=web\n",
		`{"lb.example/internal": "true", "lb.example/subnets": "a,b", "lb.example/tags": "env=prod,team=web"}`,
	} {
		got, err := parseAnnotations(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]map[string]string{
		"":                                  nil,
		"a=1,b=":                            {"a": "1", "b": ""},
		"url=https://a.example:1/x":         {"url": "https://a.example:1/x"},
		`neg={"ports": {"80": {}}, "a": 1}`: {"neg": `{"ports": {"80": {}}, "a": 1}`},
	} {
		got, err := parseAnnotations(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestUnusableAnnotationsAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	var many []string
	for i := range maxAnnotations + 1 {
		many = append(many, fmt.Sprintf("k%d=v", i))
	}
	for text, want := range map[string]string{
		"internal":                       `"internal" has no value`,
		"a/b/c=1":                        "is not an annotation's name",
		"a=1,a=2":                        "has two values",
		"a=" + strings.Repeat("x", 5000): "limit of 4096 characters",
		strings.Join(many, ","):          "17 are over the Gateway API's limit of 16",
	} {
		_, err := parseAnnotations(text)
		require.ErrorContains(t, err, want)
	}
}
