package secrettext_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/internal/secrettext"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func FuzzTextSurvivesInPartsThatJujuTakes(f *testing.F) {
	for _, times := range []uint16{0, 1, 3840, 3841, 20000} {
		f.Add("", "x", times)
		f.Add("x", "é🔒", times)
	}
	f.Fuzz(func(t *testing.T, start, repeated string, times uint16) {
		if len(repeated) > 16 {
			t.Skip("more than a secret holds")
		}
		text, content := start+strings.Repeat(repeated, int(times)), juju.SecretContent{}
		secrettext.Put(content, "chain", text)
		assert.True(t, secrettext.Get(content, "chain") == text)
		for key, part := range content {
			assert.Regexp(t, `^[a-z](-?[a-z0-9]){2,}$`, key)
			assert.LessOrEqual(t, base64.StdEncoding.EncodedLen(len(part)), 5<<10)
			assert.True(t, utf8.ValidString(part) || !utf8.ValidString(text), key)
		}
	})
}

func TestShorterTextLeavesNothingOfTheOld(t *testing.T) {
	t.Parallel()
	content := juju.SecretContent{"key": "kept"}
	secrettext.Put(content, "chain", strings.Repeat("x", 20000))
	secrettext.Put(content, "chain", "short")
	assert.Equal(t, juju.SecretContent{"key": "kept", "chain": "short"}, content)
}
