package gateway

import (
	"fmt"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/keystore"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// options is config.yaml, as the operator typed it.
type options struct {
	layoutOptions
	Names            string        `json:"csr-domain-name"`
	Subject          string        `json:"csr-subject"`
	KeyType          string        `json:"key-type"`
	RenewAt          float64       `json:"renew-at"`
	UserSecret       juju.SecretID `json:"tls-secret-id"`
	Timeout          string        `json:"api-timeout"`
	KeystoreFormats  string        `json:"keystore-formats"`
	KeystorePassword juju.SecretID `json:"keystore-password-secret-id"`
}

// config is the options, checked. While any is invalid, request and layout are
// not used: the charm carries on with those that it last applied.
type config struct {
	problems []juju.Status

	layout layout
	// layoutInvalid is whether the fault is among the layout's own options.
	layoutInvalid bool
	request       tlscerts.Request
	userSecret    juju.SecretID
	timeout       time.Duration

	keystoreFormats  []keystore.Format
	keystorePassword juju.SecretID
	// keystoresInvalid is whether the two above cannot be acted on.
	keystoresInvalid bool
}

func (c config) valid() bool { return len(c.problems) == 0 }

// asBefore is the request that keeps and renews whatever was last asked for.
func (c config) asBefore() tlscerts.Request { return tlscerts.Request{RenewAt: c.request.RenewAt} }

// checker collects what is wrong with the options.
type checker []juju.Status

// check returns a parser's value, and notes its error against the option.
func check[In, Out any](c *checker, option string, parse func(In) (Out, error), given In) Out {
	value, err := parse(given)
	if err != nil {
		*c = append(*c, juju.Blocked("invalid %s: %v", option, err))
	}
	return value
}

func (o options) parse() config {
	var problems checker
	l := o.layoutOptions.parse(&problems)
	layoutInvalid := len(problems) > 0
	c := config{
		layout: l, layoutInvalid: layoutInvalid,
		request: tlscerts.Request{
			Names:   check(&problems, "csr-domain-name", func(text string) (pki.Names, error) { return pki.ParseNames(text) }, o.Names),
			Subject: check(&problems, "csr-subject", pki.ParseSubject, o.Subject),
			KeyType: check(&problems, "key-type", pki.ParseKeyType, o.KeyType),
			RenewAt: check(&problems, "renew-at", parseShare, o.RenewAt),
		},
		userSecret:       o.UserSecret,
		timeout:          check(&problems, "api-timeout", parseTimeout, o.Timeout),
		keystorePassword: o.KeystorePassword,
	}
	before := len(problems)
	c.keystoreFormats = check(&problems, "keystore-formats", keystore.ParseFormats, o.KeystoreFormats)
	if len(c.keystoreFormats) > 0 && c.keystorePassword == "" {
		problems = append(problems, juju.Blocked("keystore-formats needs a password; set keystore-password-secret-id"))
	}
	c.keystoresInvalid, c.problems = len(problems) > before, problems
	return c
}

// tidy removes what comes along when a word is typed or pasted.
func tidy(text string) string { return strings.Trim(text, " \t\r\n\"'\ufeff\u00a0\u200b“”‘’") }

func parseShare(share float64) (float64, error) {
	if !(share > 0 && share < 1) {
		return 0, fmt.Errorf("%v is not between 0 and 1; to renew after two thirds of the lifetime use 0.67", share)
	}
	return share, nil
}

func parseTimeout(text string) (time.Duration, error) {
	if tidy(text) == "" {
		return 0, nil // the client's default
	}
	return duration.Parse(text)
}
