package issuer

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/acme"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/certmanager"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/localca"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	maxCommonName   = 64
	minValidity     = 10 * time.Second
	minRootValidity = time.Minute
)

// A source is a kind of back end, named by the option that chooses it.
type source string

const (
	ownCA       source = ""
	importedCA  source = "ca-secret-id"
	certManager source = "cert-manager-issuer"
	acmeServer  source = "acme-server"
)

// config is config.yaml, checked.
type config struct {
	CommonName   string            `json:"ca-common-name"`
	RootValidity duration.Duration `json:"root-ca-validity"`
	Validity     duration.Duration `json:"certificate-validity"`
	CASecret     juju.SecretID     `json:"ca-secret-id"`
	IssuerName   string            `json:"cert-manager-issuer"`
	IssuerGroup  string            `json:"cert-manager-issuer-group"`
	APITimeout   string            `json:"api-timeout"`
	policy

	source source
	issuer certmanager.IssuerRef
	acme   acme.Options
}

func (i *issuer) readConfig(ctx context.Context) error {
	if err := i.Hook.Config(ctx, &i.config); err != nil {
		return err
	}
	if err := i.Hook.Config(ctx, &i.config.acme); err != nil {
		return err
	}
	timeout, err := option.ParseTimeout(i.config.APITimeout)
	if err != nil {
		err = juju.InvalidOption("api-timeout", err)
	}
	i.Kube.Timeout, i.config.acme.Timeout = timeout, timeout
	return cmp.Or(i.config.resolve(), err)
}

// resolve checks the options and chooses the source.
func (c *config) resolve() (err error) {
	c.CommonName = field.Trim(c.CommonName)
	if c.issuer, err = certmanager.ParseIssuerRef(c.IssuerName, c.IssuerGroup); err != nil {
		return err
	}
	if err := c.acme.Clean(); err != nil {
		return err
	}
	var chosen []source
	if c.CASecret != "" {
		chosen = append(chosen, importedCA)
	}
	if c.issuer != (certmanager.IssuerRef{}) {
		chosen = append(chosen, certManager)
	}
	if c.acme.Directory != "" {
		chosen = append(chosen, acmeServer)
	}
	if len(chosen) > 0 {
		c.source = chosen[0]
	}
	switch {
	case len(chosen) > 1:
		return juju.Blocked("%s and %s are both set; reset one with juju config --reset", chosen[0], chosen[1])
	case c.CommonName == "" || utf8.RuneCountInString(c.CommonName) > maxCommonName || strings.ContainsFunc(c.CommonName, unicode.IsControl):
		return option.Invalid("ca-common-name", "it must be one line of 1 to %d characters", maxCommonName)
	case c.Validity.Duration < minValidity:
		return option.Invalid("certificate-validity", "it must be at least 10s")
	case c.RootValidity.Duration < minRootValidity:
		return option.Invalid("root-ca-validity", "it must be at least 1m")
	}
	return nil
}

func (c config) localTerms() localca.Terms {
	return localca.Terms{Validity: c.Validity.Duration, Permitted: c.Domains.Names}
}

// capabilities leaves unsaid what only a CA elsewhere knows.
func (c config) capabilities() tlscerts.Capabilities {
	local := c.source == ownCA || c.source == importedCA
	say := func(allowed bool) *bool {
		if allowed && !local {
			return nil
		}
		return &allowed
	}
	anyName := c.Domains.IsEmpty()
	capabilities := tlscerts.Capabilities{
		IPAddresses:    say(anyName || len(c.Domains.IPs()) > 0),
		Wildcards:      say(anyName || len(c.Domains.DNS()) > 0),
		Subdomains:     say(anyName || len(c.Domains.DNS()) > 0),
		CACertificates: say(c.AllowCA && (anyName || local)),
		ProviderType:   "ca",
	}
	switch c.source {
	case certManager:
		capabilities.ProviderType = "cert-manager"
	case acmeServer:
		capabilities.ProviderType, capabilities.Wildcards, capabilities.CACertificates = "acme", say(false), say(false)
	}
	for _, domain := range c.Domains.DNS() {
		capabilities.AllowedDomains = append(capabilities.AllowedDomains, strings.TrimPrefix(domain, "*."))
	}
	return capabilities
}
