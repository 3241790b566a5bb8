package field_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func TestNamesFollowKubernetes(t *testing.T) {
	t.Parallel()
	for name, valid := range map[string]struct{ label, subdomain bool }{
		"a":                              {true, true},
		"0-a":                            {true, true},
		strings.Repeat("a", 63):          {true, true},
		strings.Repeat("a", 64):          {false, true},
		"a.b":                            {false, true},
		strings.Repeat("a.", 126) + "a":  {false, true},
		strings.Repeat("a.", 126) + "aa": {},
		"":                               {},
		"A":                              {},
		"a-":                             {},
		"a..b":                           {},
		"a\n":                            {},
	} {
		assert.Equal(t, valid.label, field.Label("name", name) == nil, "label %q", name)
		assert.Equal(t, valid.subdomain, field.Subdomain("name", name) == nil, "subdomain %q", name)
	}
}

func TestQuoteKeepsToOneShortLine(t *testing.T) {
	t.Parallel()
	assert.Equal(t, `"a\nb"`, field.Quote("a\nb"))
	assert.Equal(t, `"`+strings.Repeat("€", 13)+`"...`, field.Quote(strings.Repeat("€", 100)))
}

func TestBlockedIsAStatusAndNotValid(t *testing.T) {
	t.Parallel()
	err := field.Blocked("port %d", 0)
	status, _ := errors.AsType[juju.Status](err)
	assert.Equal(t, juju.Blocked("port 0"), status)
	assert.ErrorIs(t, err, errors.NotValid)
}
