package words_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestATimeIsSpelledInUTCToTheSecond(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "2030-01-01T11:00:00Z", words.Time(time.Date(2030, 1, 1, 12, 0, 0, 5, time.FixedZone("CET", 3600))))
}

func TestNamesPastTheThirdAreCounted(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "a.test, b.test, c.test", words.Names(pki.MustParseNames("c.test b.test a.test")))
	assert.Equal(t, "a.test, b.test, c.test and 2 more", words.Names(pki.MustParseNames("a.test b.test c.test d.test 192.0.2.1")))
}
