package duration_test

import (
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/duration"
)

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{
		"0":              0,
		"250ms":          250 * time.Millisecond,
		"1h30m":          90 * time.Minute,
		"1.5H":           90 * time.Minute,
		"3650d":          87600 * time.Hour,
		" '90 Days'\r\n": 2160 * time.Hour,
		"1w 1d":          192 * time.Hour,
	} {
		got, err := duration.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"": "not a duration", "90": "not a duration", "-1d": "not a duration", "1,5h": "not a duration", "d": "not a duration",
		"3M": "minutes or months", "99999999999w": "more than 100 years",
	} {
		_, err := duration.Parse(text)
		require.ErrorIs(t, err, errors.NotValid, text)
		assert.Contains(t, err.Error(), want)
	}
}
