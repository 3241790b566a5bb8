package certmanager

import (
	"cmp"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// apiGroup is cert-manager's own.
const apiGroup = "cert-manager.io"

// IssuerRef names a cert-manager issuer, as a CertificateRequest does.
type IssuerRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// String returns KIND/NAME.
func (r IssuerRef) String() string { return r.Kind + "/" + r.Name }

// ParseIssuerRef reads the two options that name an issuer. It also takes what
// kubectl prints with -o name, such as clusterissuer.cert-manager.io/NAME.
func ParseIssuerRef(text, group string) (IssuerRef, error) {
	const optionName = "cert-manager-issuer"
	text = field.Trim(text)
	if text == "" {
		return IssuerRef{}, nil
	}
	kind, name, ok := strings.Cut(text, "/")
	kind, ownGroup, _ := strings.Cut(field.Trim(kind), ".")
	ref := IssuerRef{Group: strings.ToLower(cmp.Or(ownGroup, field.Trim(group), apiGroup)), Kind: kind, Name: strings.ToLower(field.Trim(name))}
	if !ok || field.Label("kind", strings.ToLower(kind)) != nil {
		return ref, option.Invalid(optionName, "%s must be Issuer/NAME, ClusterIssuer/NAME or KIND/NAME", field.Quote(text))
	}
	if err := field.Subdomain("the name", ref.Name); err != nil {
		return ref, juju.InvalidOption(optionName, err)
	}
	if err := field.Subdomain("the group", ref.Group); err != nil {
		return ref, juju.InvalidOption(optionName+"-group", err)
	}
	if ref.Group != apiGroup {
		return ref, nil
	}
	// cert-manager's webhook takes no other kind in its own group.
	for _, known := range []string{"Issuer", "ClusterIssuer"} {
		if strings.EqualFold(kind, known) || strings.EqualFold(kind, known+"s") {
			ref.Kind = known
			return ref, nil
		}
	}
	return ref, option.Invalid(optionName, "%s has no kind %s, so an external issuer needs cert-manager-issuer-group", apiGroup, field.Quote(kind))
}
