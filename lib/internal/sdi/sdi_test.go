package sdi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/lib/internal/sdi"
)

func TestVersionsAreBothYAMLAndJSON(t *testing.T) {
	t.Parallel()
	for _, unmarshal := range []func([]byte, any) error{yaml.Unmarshal, json.Unmarshal} {
		var names []string
		require.NoError(t, unmarshal([]byte(sdi.Versions{2, 1}.String()), &names))
		assert.Equal(t, []string{"v2", "v1"}, names)
	}
}

func TestAgree(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		theirs  string
		want    int
		refusal string
	}{
		"silence is not a refusal":       {theirs: ""},
		"the highest common one wins":    {theirs: "- v1\n- v3\n- v2\n", want: 2},
		"bare numbers count":             {theirs: "[1]", want: 1},
		"CRLF makes no difference":       {theirs: "- v1\r\n- v2\r\n", want: 2},
		"none in common names both sets": {theirs: "- v0\n", refusal: `no common version: it speaks "v0" and this charm ["v2", "v1"]`},
		"a scalar is refused":            {theirs: "v1", refusal: "must be a short YAML list"},
		"a huge list is not parsed":      {theirs: strings.Repeat("- v1\n", sdi.MaxSize), refusal: "must be a short YAML list"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := sdi.Versions{2, 1}.Agree(map[string]string{sdi.VersionsKey: c.theirs})
			assert.Equal(t, c.want, got)
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			assert.ErrorContains(t, err, c.refusal)
			assert.ErrorIs(t, err, errors.NotValid)
		})
	}
}

func TestEncodeQuotesWhatPythonWouldTakeForAnotherType(t *testing.T) {
	t.Parallel()
	text, err := sdi.Encode([]string{"on", "no", "123", "null"})
	require.NoError(t, err)
	assert.Equal(t, "- \"on\"\n- \"no\"\n- \"123\"\n- \"null\"\n", text)
}

func TestEncodeRefusesWhatReadWould(t *testing.T) {
	t.Parallel()
	_, err := sdi.Encode(strings.Repeat("a", sdi.MaxSize))
	assert.ErrorIs(t, err, errors.NotValid)
}

func FuzzRead(f *testing.F) {
	f.Add("- v1\n", "port: 80\nlist: [a, b]\n")
	f.Add("[2]", "a: &a [*a]\nlist: *a\n<<: {port: 1}")
	f.Fuzz(func(t *testing.T, versions, text string) {
		version, data, err := sdi.Versions{2, 1}.Read(map[string]string{sdi.VersionsKey: versions, sdi.DataKey: text})
		assert.False(t, version == 0 && len(data) > 0, "data without a version")
		_, portErr := data.Port()
		_, listErr := data.List("list")
		for _, err := range []error{err, portErr, listErr} {
			if err != nil {
				assert.ErrorIs(t, err, errors.NotValid)
				assert.NotContains(t, err.Error(), "\n")
			}
		}
	})
}
