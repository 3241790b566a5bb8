package issuer

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

const (
	certManagerGroup = "cert-manager.io"

	maxCommonName   = 64
	minValidity     = 10 * time.Second
	minRootValidity = time.Minute
)

// config is config.yaml, checked.
type config struct {
	CommonName   string            `json:"ca-common-name"`
	RootValidity duration.Duration `json:"root-ca-validity"`
	Validity     duration.Duration `json:"certificate-validity"`
	CASecret     juju.SecretID     `json:"ca-secret-id"`
	IssuerName   string            `json:"cert-manager-issuer"`
	IssuerGroup  string            `json:"cert-manager-issuer-group"`
	APITimeout   duration.Duration `json:"api-timeout"`
	policy

	issuer issuerRef
}

func readConfig(ctx context.Context, h *juju.Hook) (config, error) {
	var c config
	if err := h.Config(ctx, &c); err != nil {
		return c, err
	}
	c.CommonName = bare(c.CommonName)
	var err error
	if c.issuer, err = parseIssuerRef(c.IssuerName, c.IssuerGroup); err != nil {
		return c, err
	}
	switch {
	case c.bridged() && c.CASecret != "":
		return c, juju.Blocked("ca-secret-id and cert-manager-issuer are both set; reset one with juju config --reset")
	case c.CommonName == "" || utf8.RuneCountInString(c.CommonName) > maxCommonName || strings.ContainsFunc(c.CommonName, unicode.IsControl):
		return c, badOption("ca-common-name", "it must be one line of 1 to %d characters", maxCommonName)
	case c.Validity.Duration < minValidity:
		return c, badOption("certificate-validity", "it must be at least 10s")
	case c.RootValidity.Duration < minRootValidity:
		return c, badOption("root-ca-validity", "it must be at least 1m")
	case c.APITimeout.Duration <= 0:
		return c, badOption("api-timeout", "it must be more than 0")
	}
	return c, nil
}

func (c config) bridged() bool { return c.issuer != issuerRef{} }

// capabilities leaves unsaid what only a cert-manager issuer knows.
func (c config) capabilities() tlscerts.Capabilities {
	say := func(allowed bool) *bool {
		if allowed && c.bridged() {
			return nil
		}
		return &allowed
	}
	anyName := c.Domains.IsEmpty()
	capabilities := tlscerts.Capabilities{
		IPAddresses:    say(anyName || len(c.Domains.IPs()) > 0),
		Wildcards:      say(anyName || len(c.Domains.DNS()) > 0),
		Subdomains:     say(anyName || len(c.Domains.DNS()) > 0),
		CACertificates: say(c.AllowCA && (anyName || !c.bridged())),
		ProviderType:   "ca",
	}
	if c.bridged() {
		capabilities.ProviderType = "cert-manager"
	}
	for _, domain := range c.Domains.DNS() {
		capabilities.AllowedDomains = append(capabilities.AllowedDomains, strings.TrimPrefix(domain, "*."))
	}
	return capabilities
}

// issuerRef names a cert-manager issuer, as a CertificateRequest does.
type issuerRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

func (r issuerRef) String() string { return r.Kind + "/" + r.Name }

// parseIssuerRef also takes what kubectl prints with -o name, such as
// clusterissuer.cert-manager.io/NAME.
func parseIssuerRef(text, group string) (issuerRef, error) {
	const option = "cert-manager-issuer"
	if text = bare(text); text == "" {
		return issuerRef{}, nil
	}
	kind, name, ok := strings.Cut(text, "/")
	kind, ownGroup, _ := strings.Cut(bare(kind), ".")
	ref := issuerRef{Group: strings.ToLower(cmp.Or(ownGroup, bare(group), certManagerGroup)), Kind: kind, Name: strings.ToLower(bare(name))}
	if !ok || field.Label("kind", strings.ToLower(kind)) != nil {
		return ref, badOption(option, "%s must be Issuer/NAME, ClusterIssuer/NAME or KIND/NAME", field.Quote(text))
	}
	if err := field.Subdomain("the name", ref.Name); err != nil {
		return ref, badOption(option, "%v", err)
	}
	if err := field.Subdomain("the group", ref.Group); err != nil {
		return ref, badOption(option+"-group", "%v", err)
	}
	if ref.Group != certManagerGroup {
		return ref, nil
	}
	// cert-manager's webhook takes no other kind in its own group.
	for _, known := range []string{"Issuer", "ClusterIssuer"} {
		if strings.EqualFold(kind, known) || strings.EqualFold(kind, known+"s") {
			ref.Kind = known
			return ref, nil
		}
	}
	return ref, badOption(option, "%s has no kind %s, so an external issuer needs cert-manager-issuer-group", certManagerGroup, field.Quote(kind))
}

// bare strips the spaces and quotes that get pasted along with a value.
func bare(text string) string { return strings.Trim(text, "\ufeff\"'“”‘’ \u00a0\t\r\n,") }

func badOption(name, format string, args ...any) error {
	return juju.Blocked("option %s: %s; correct it with juju config", name, fmt.Sprintf(format, args...))
}
