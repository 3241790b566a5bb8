package pki_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
)

const day = 24 * time.Hour

func start() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }

var always pkitest.Validity

// assertSays requires a note that contains want, or no note if want is empty.
func assertSays(t *testing.T, want string, notes []string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, notes)
	}
	assert.Contains(t, strings.Join(notes, "; "), want)
}
