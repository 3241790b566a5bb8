package probe

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAddressIsReadAsItIsPasted(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]Address{
		"\tFront.Example.\n":          {"front.example", 0},
		"https://front.example:8443/": {"front.example", 8443},
		"'192.0.2.1:30443'":           {"192.0.2.1", 30443},
		"2001:db8::1":                 {"2001:db8::1", 0},
		"[2001:db8::1]":               {"2001:db8::1", 0},
		"[2001:DB8::1]:443":           {"2001:db8::1", 443},
	} {
		got, err := ParseAddress(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"a.example b.example", "*.example", "a..example", "a.example:0", "a.example:70000", ":443"} {
		_, err := ParseAddress(text)
		assert.Error(t, err, text)
	}
}
