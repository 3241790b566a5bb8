package keystore_test

import (
	"fmt"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/keystore"
)

func TestFormatsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[string][]string{
		"[]":           {"", " ", ",", "[]", `""`},
		"[jks]":        {"jks", " JKS\r\n", "\ufeffjks,", "'jks'", ".jks", "jks jks"},
		"[pkcs12]":     {"pkcs12", "PKCS#12", "p12", "pfx", "“pkcs12”"},
		"[jks pkcs12]": {"jks,pkcs12", "pkcs12; jks", `["pkcs12", "jks"]`, "jks\npkcs12\n", "jks\u00a0p12"},
	} {
		for _, text := range spellings {
			got, err := keystore.ParseFormats(text)
			require.NoError(t, err, text)
			assert.Equal(t, want, fmt.Sprint(got), "%q", text)
		}
	}
	_, err := keystore.ParseFormats("jks, pem")
	assert.EqualError(t, err, `"pem" is not a keystore format: use jks, pkcs12 or both`)
	assert.ErrorIs(t, err, errors.NotValid)
}

func TestPasswordsFromFilesAreTrimmed(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"open sesame", "open sesame\n", "\ufeffopen sesame\r\n", " open sesame "} {
		got, err := keystore.ParsePassword(text)
		require.NoError(t, err)
		assert.Equal(t, "open sesame", got)
	}
}

func TestUnusablePasswordsAreRefusedUnseen(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"\n":         "at least 6 characters",
		"12345":      "at least 6 characters",
		"pässwörd":   "printable ASCII",
		"secret🔑":    "printable ASCII",
		"two\nlines": "one line",
	} {
		_, err := keystore.ParsePassword(text)
		require.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, errors.NotValid)
		assert.NotContains(t, err.Error(), text)
	}
}

func FuzzParseFormats(f *testing.F) {
	f.Add("[JKS, 'p12']")
	f.Fuzz(func(t *testing.T, text string) {
		formats, err := keystore.ParseFormats(text)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
		}
		require.Contains(t, []string{"[]", "[jks]", "[pkcs12]", "[jks pkcs12]"}, fmt.Sprint(formats))
	})
}

func FuzzParsePassword(f *testing.F) {
	f.Add("\ufeffchangeit\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		password, err := keystore.ParsePassword(text)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			return
		}
		require.Regexp(t, `^[!-~][ -~]{4,}[!-~]$`, password)
	})
}
