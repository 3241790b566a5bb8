package pki_test

import (
	"crypto/x509"
	"fmt"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func spellings() map[string]struct{ text, want string } {
	return map[string]struct{ text, want string }{
		"blank":                {" ,\n", ""},
		"case and final dot":   {"App.Example.COM.", "app.example.com"},
		"order and repeats":    {"192.0.2.1 b.test,a.test;B.test,\r\n", "a.test, b.test, 192.0.2.1"},
		"wildcard":             {"*.Example.com", "*.example.com"},
		"international":        {"Bücher.example *.münchen.de", "*.xn--mnchen-3ya.de, xn--bcher-kva.example"},
		"sharp s is kept":      {"faß.de", "xn--fa-hia.de"},
		"full-width":           {"ａ.test。，b.test", "a.test, b.test"},
		"IPv6":                 {"[2001:DB8:0:0::1], 2001:db8::1, [2001:db8::1]:443", "2001:db8::1"},
		"mapped IPv4":          {"::ffff:192.0.2.1", "192.0.2.1"},
		"quotes":               {"\ufeff'a.test', “b.test”", "a.test, b.test"},
		"JSON list":            {`["a.test","b.test"]`, "a.test, b.test"},
		"unquoted list":        {"[a.test, b.test]", "a.test, b.test"},
		"YAML list":            {"- a.test\n- b.test\n", "a.test, b.test"},
		"as OpenSSL prints":    {"DNS:a.test, IP Address:192.0.2.1, IP:::1", "a.test, 192.0.2.1, ::1"},
		"URL":                  {"HTTPS://App.test:8443/x/?a=b https://[::1]/ b.test/", "app.test, b.test, ::1"},
		"host and port":        {"a.test:443 192.0.2.1:80", "a.test, 192.0.2.1"},
		"unusual but in use":   {"localhost _acme.a.test r3---sn.test 1.test", "1.test, _acme.a.test, localhost, r3---sn.test"},
		"longer than a CN":     {strings.Repeat("a", 63) + ".elb.example", strings.Repeat("a", 63) + ".elb.example"},
		"a host that is named": {"ip:8080 dns:53", "dns, ip"},
	}
}

func TestParseNamesGivesOneForm(t *testing.T) {
	t.Parallel()
	for name, c := range spellings() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			names, err := pki.ParseNames(c.text)
			require.NoError(t, err)
			assert.Equal(t, c.want, names.String())
		})
	}
}

func manyNames(n int, suffix string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "n%d.%s ", i, suffix)
	}
	return text.String()
}

func TestParseNamesSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 63)
	for text, want := range map[string]string{
		"a..test":                          "empty label",
		".example.com":                     "empty label",
		"*":                                "whole first label",
		"a.*.test":                         "whole first label",
		"w*.test":                          "whole first label",
		"-a.test":                          "hyphen",
		"a$.test":                          `remove the "$"`,
		"192.0.2.300":                      "four numbers",
		"192.168.001.1":                    "leading zeros",
		"10.0.0.0/8":                       "is a network",
		"https://me:secret@a.test":         "holds an @",
		"a" + long + ".test":               "longer than 63",
		strings.Repeat(long+".", 4) + "io": "longer than 253",
		manyNames(101, "test"):             "limit of 100",
		manyNames(100, long+"."+long):      "limit of 8192",
	} {
		_, err := pki.ParseNames(text)
		require.ErrorIs(t, err, errors.NotValid, text)
		assert.Contains(t, err.Error(), want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAWildcardCoversOneLabel(t *testing.T) {
	t.Parallel()
	have := pki.MustParseNames("*.example.com exact.test 192.0.2.1")
	want := pki.MustParseNames("example.com a.example.com a.b.example.com *.example.com *.b.example.com exact.test *.exact.test 192.0.2.1 ::1")
	assert.Equal(t, "*.b.example.com, *.exact.test, a.b.example.com, example.com, ::1", have.Uncovered(want).String())
}

func TestParseSubject(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                    "",
		"O=Example,C=DE":                      "O=Example,C=DE",
		"/O=Example/C=de/":                    "O=Example,C=DE",
		`" o = Example ; c = DE, "`:           "O=Example,C=DE",
		"O=Example\r\nC=DE\r\n":               "O=Example,C=DE",
		"subject=C = DE, O = Example":         "O=Example,C=DE",
		"O=Example, Inc.,OU=R/D":              `OU=R/D,O=Example\, Inc.`,
		`O="a, b=c",L=Köln`:                   `O=a\, b=c,L=Köln`,
		`O=a\,L=b`:                            `O=a\,L=b`,
		"ST=Bayern,street=Weg 1,postalCode=8": "POSTALCODE=8,STREET=Weg 1,ST=Bayern",
	} {
		subject, err := pki.ParseSubject(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, subject.String(), text)
	}
	for text, want := range map[string]string{
		"CN=a.test":                    "taken from the names",
		"Example":                      "write them as O=Example,C=DE",
		"X=1":                          `"X" is not a subject field`,
		"C=Germany":                    "two-letter",
		"O=":                           "has no value",
		"O=a\x00b":                     "control character",
		"EMAIL=nobody":                 "mail address",
		"O=" + strings.Repeat("x", 65): "longer than 64",
	} {
		_, err := pki.ParseSubject(text)
		require.ErrorIs(t, err, errors.NotValid, text)
		assert.Contains(t, err.Error(), want)
	}
}

func FuzzParseNames(f *testing.F) {
	for _, c := range spellings() {
		f.Add(c.text)
	}
	key := pkitest.Key(f)
	f.Fuzz(func(t *testing.T, text string) {
		names, err := pki.ParseNames(text)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			return
		}
		require.True(t, names.Equal(pki.MustParseNames(names.String())))
		if !names.IsEmpty() {
			request := pkitest.RequestFrom(t, key, x509.CertificateRequest{DNSNames: names.DNS(), IPAddresses: names.IPs()})
			require.NoError(t, pki.CheckRequest(request))
			require.True(t, names.Equal(pki.RequestNames(request)))
		}
	})
}

func FuzzParseSubject(f *testing.F) {
	f.Add("O=Example, Inc.,C=DE,emailAddress=ops@example.com")
	f.Add(`/O="a/b"/OU=c\/d`)
	key := pkitest.Key(f)
	f.Fuzz(func(t *testing.T, text string) {
		subject, err := pki.ParseSubject(text)
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			return
		}
		request := pkitest.RequestFrom(t, key, x509.CertificateRequest{Subject: subject})
		require.ElementsMatch(t, subject.Organization, request.Subject.Organization)
	})
}
