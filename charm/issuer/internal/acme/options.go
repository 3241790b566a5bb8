package acme

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/mail"
	"net/url"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const (
	letsEncrypt        = "https://acme-v02.api.letsencrypt.org/directory"
	letsEncryptStaging = "https://acme-staging-v02.api.letsencrypt.org/directory"
)

// Options are the charm's acme- options.
type Options struct {
	// Directory is empty unless the operator names a server.
	Directory     string        `json:"acme-server"`
	Email         string        `json:"acme-email"`
	Profile       string        `json:"acme-profile"`
	BindingSecret juju.SecretID `json:"acme-eab-secret-id"`
	// ServerRoots is PEM.
	ServerRoots string `json:"acme-ca-certificates"`
	Port        int    `json:"acme-challenge-port"`
	// Timeout is the deadline of one call.
	Timeout time.Duration `json:"-"`
}

// Clean checks the options as they were typed, and puts each in its one form.
// Without a server the others are not looked at.
func (o *Options) Clean() (err error) {
	if o.Directory, err = parseDirectory(o.Directory); err != nil {
		return juju.InvalidOption("acme-server", err)
	}
	if o.Directory == "" {
		return nil
	}
	if o.Email, err = parseEmail(o.Email); err != nil {
		return juju.InvalidOption("acme-email", err)
	}
	if o.ServerRoots, err = parseRoots(o.ServerRoots); err != nil {
		return juju.InvalidOption("acme-ca-certificates", err)
	}
	if err := field.Port(o.Port); err != nil {
		return juju.InvalidOption("acme-challenge-port", err)
	}
	o.Profile = field.Trim(o.Profile)
	return nil
}

func parseDirectory(text string) (string, error) {
	text = strings.Trim(field.Trim(text), "<>")
	switch strings.NewReplacer("'", "", "’", "", " ", "", "-", "", "_", "").Replace(strings.ToLower(text)) {
	case "":
		return "", nil
	case "letsencrypt", "letsencryptprod", "letsencryptproduction":
		return letsEncrypt, nil
	case "letsencryptstaging":
		return letsEncryptStaging, nil
	}
	directory, err := url.Parse(text)
	switch {
	case err == nil && directory.User != nil:
		return "", field.Invalid("the URL must not hold a user or a password; see acme-eab-secret-id")
	case err != nil || directory.Scheme != "https" || directory.Hostname() == "":
		return "", field.Invalid("%s must be letsencrypt, letsencrypt-staging or the https:// URL of a directory", field.Quote(text))
	}
	directory.Host, directory.Fragment = strings.TrimSuffix(strings.ToLower(directory.Host), ":443"), ""
	return directory.String(), nil
}

func parseEmail(text string) (string, error) {
	text = strings.TrimPrefix(field.Trim(text), "mailto:")
	if text == "" {
		return "", nil
	}
	address, err := mail.ParseAddress(text)
	if err != nil {
		return "", field.Invalid("%s must be one mail address", field.Quote(text))
	}
	return address.Address, nil
}

func parseRoots(text string) (string, error) {
	if field.Trim(text) == "" {
		return "", nil
	}
	roots, err := pki.ParseCertificates(text)
	return pki.EncodeCertificates(roots...), err
}

func (o Options) host() string {
	host, _, _ := strings.Cut(strings.TrimPrefix(o.Directory, "https://"), "/")
	return host
}

func (o Options) contact() []string {
	if o.Email == "" {
		return nil
	}
	return []string{"mailto:" + o.Email}
}

// A binding ties the account to one that the CA already has for the operator.
type binding struct{ kid, hmac string }

func readBinding(ctx context.Context, h *juju.Hook, id juju.SecretID) (binding, error) {
	const name = "acme-eab-secret-id"
	if id == "" {
		return binding{}, nil
	}
	content, err := option.Secret(ctx, h, name, id)
	if err != nil {
		return binding{}, err
	}
	// CAs hand the key out in either alphabet of base64, with or without padding.
	urlSafe := strings.NewReplacer("+", "-", "/", "_", "=", "", "\r", "", "\n", "", " ", "")
	found := binding{kid: field.Trim(content["eab-kid"]), hmac: urlSafe.Replace(field.Trim(content["eab-hmac"]))}
	if found.kid == "" || found.hmac == "" {
		return binding{}, juju.Blocked("%s: the secret needs the keys eab-kid and eab-hmac; give both to juju update-secret", name)
	}
	if _, err := base64.RawURLEncoding.DecodeString(found.hmac); err != nil {
		return binding{}, juju.Blocked("%s: eab-hmac is not base64; copy it from the CA again", name)
	}
	return found, nil
}

// digest stands for values in the stored state, which must not hold a secret.
func digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, values...))
	return hex.EncodeToString(sum[:8])
}
