package issuer

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/localca"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// maxListed keeps the results within what one command line can carry.
const maxListed = 1000

// A mistake is an action that cannot be done as asked. It says nothing about
// the unit's health.
type mistake struct{ error }

func mistaken(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

func (i *issuer) act(ctx context.Context, action *juju.Action) error {
	err := i.loadState(ctx)
	if err == nil {
		err = i.runAction(ctx, action)
	}
	if errors.HasType[mistake](err) {
		return action.Fail(ctx, "%v", err)
	}
	return err
}

func (i *issuer) runAction(ctx context.Context, action *juju.Action) error {
	if action.Name == "get-ca-certificate" {
		return i.getCACertificate(ctx, action)
	}
	if leads, err := i.Hook.IsLeader(ctx); err != nil || !leads {
		return cmp.Or(err, mistaken("run this on the leader: juju run %s/leader %s", i.Hook.Unit.App(), action.Name))
	}
	if err := i.observe(ctx); err != nil {
		return err
	}
	switch action.Name {
	case "get-issued-certificates":
		return i.getIssuedCertificates(ctx, action)
	case "revoke-certificate":
		return i.revokeCertificate(ctx, action)
	case "retry-requests":
		return i.retryRequests(ctx, action)
	case "rotate-ca":
		return i.rotateCA(ctx, action)
	}
	return mistaken("there is no action %s", action.Name)
}

func (i *issuer) getCACertificate(ctx context.Context, action *juju.Action) error {
	if len(i.state.Roots) == 0 {
		return mistaken("there is no CA certificate yet; that of cert-manager or an ACME server is known once it has issued a certificate, and otherwise see juju status")
	}
	return action.SetResults(ctx, struct {
		Certificate string `json:"ca-certificate"`
		Bundle      string `json:"ca-bundle"`
	}{pki.EncodeCertificates(i.state.Roots.Issuing()), pki.EncodeCertificates(i.state.Roots.Certificates()...)})
}

type listedCertificate struct {
	Application string `json:"application"`
	Relation    string `json:"relation"`
	Names       string `json:"names,omitempty"`
	Issuer      string `json:"issuer"`
	Expires     string `json:"expires"`
	Revoked     bool   `json:"revoked,omitempty"`
	Chain       string `json:"chain,omitempty"`
}

func (i *issuer) getIssuedCertificates(ctx context.Context, action *juju.Action) error {
	var params struct {
		Application string `json:"application"`
		Serial      string `json:"serial"`
	}
	if err := action.Params(ctx, &params); err != nil {
		return err
	}
	orders, app := i.inbox.Orders, strings.ToLower(field.Trim(params.Application))
	if params.Serial != "" {
		order, err := i.orderWithSerial(params.Serial)
		if err != nil {
			return err
		}
		orders = []*tlscerts.Order{order}
	}
	results := struct {
		Count        int                          `json:"count"`
		Certificates map[string]listedCertificate `json:"certificates"`
		Note         string                       `json:"note,omitempty"`
	}{Certificates: map[string]listedCertificate{}}
	for _, order := range orders {
		if order.Chain == nil || app != "" && app != order.Relation.RemoteApp {
			continue
		}
		results.Count++
		if results.Count > maxListed {
			results.Note = fmt.Sprintf("only the first %d are listed; narrow the list with application or serial", maxListed)
			continue
		}
		results.Certificates[backend.Serial(order.Chain)] = describe(order, params.Serial != "")
	}
	return action.SetResults(ctx, results)
}

func describe(order *tlscerts.Order, inFull bool) listedCertificate {
	leaf := order.Chain.Leaf()
	_, notAfter := order.Chain.Validity()
	listed := listedCertificate{
		Application: order.Relation.RemoteApp,
		Relation:    order.Relation.String(),
		Names:       cmp.Or(pki.CertificateNames(leaf).String(), leaf.Subject.CommonName),
		Issuer:      leaf.Issuer.String(),
		Expires:     words.Time(notAfter),
		Revoked:     order.Revoked,
	}
	if inFull {
		listed.Chain = order.Chain.PEM()
	} else if short := fmt.Sprintf("%.200s", listed.Names); short != listed.Names {
		listed.Names = short + "..."
	}
	return listed
}

// orderWithSerial takes a serial number as any tool prints it in hexadecimal.
func (i *issuer) orderWithSerial(text string) (*tlscerts.Order, error) {
	digits := strings.NewReplacer("serial=", "", "0x", "", ":", "", " ", "").Replace(strings.ToLower(field.Trim(text)))
	serial, ok := new(big.Int).SetString(digits, 16)
	if !ok {
		return nil, mistaken("%s is not a serial number; copy one from get-issued-certificates", field.Quote(text))
	}
	for _, order := range i.inbox.Orders {
		if order.Chain != nil && order.Chain.Leaf().SerialNumber.Cmp(serial) == 0 {
			return order, nil
		}
	}
	return nil, mistaken("no published certificate has the serial number %s; see get-issued-certificates", field.Quote(text))
}

func (i *issuer) revokeCertificate(ctx context.Context, action *juju.Action) error {
	var params struct {
		Serial  string `json:"serial"`
		Reissue bool   `json:"reissue"`
	}
	if err := action.Params(ctx, &params); err != nil {
		return err
	}
	order, err := i.orderWithSerial(params.Serial)
	if err != nil {
		return err
	}
	results := struct {
		Revoked     string `json:"revoked"`
		Application string `json:"application"`
	}{backend.Serial(order.Chain), order.Relation.RemoteApp}
	if err := i.revokeAtCA(ctx, order); err != nil {
		return mistaken("the ACME server has not revoked it, so nothing was changed: %v", err)
	}
	order.Revoked = true
	if params.Reissue {
		order.Answer = tlscerts.Answer{}
		i.state.forgetCertificate(results.Revoked)
	}
	if err := i.serve(ctx); err != nil {
		return err
	}
	return action.SetResults(ctx, results)
}

// revokeAtCA does nothing for a certificate that is not from an ACME server. The
// options may have changed since it was issued, so the server in use is asked, and
// refuses one that is not its own.
func (i *issuer) revokeAtCA(ctx context.Context, order *tlscerts.Order) error {
	name, fromACME := i.state.acmeHistoryOf(backend.Serial(order.Chain))
	if !fromACME {
		return nil
	}
	if i.config.source != acmeServer {
		return errors.New("acme-server is no longer set; set it to the server that issued the certificate")
	}
	server := i.acme()
	err := server.Revoke(ctx, order.Chain)
	if current, _ := server.Identify(order); err != nil && current != name {
		return fmt.Errorf("%w; if another server issued the certificate, set acme-server to that one", err)
	}
	return err
}

func (i *issuer) retryRequests(ctx context.Context, action *juju.Action) error {
	var results struct {
		Retried int `json:"retried"`
	}
	for name, history := range i.state.Histories {
		if history.BackingOff(i.Now) {
			i.state.Histories[name] = history.WithoutBackOff()
			results.Retried++
		}
	}
	i.state.ACME.Retry(i.Now)
	if err := i.serve(ctx); err != nil {
		return err
	}
	return action.SetResults(ctx, results)
}

func (i *issuer) rotateCA(ctx context.Context, action *juju.Action) error {
	switch i.config.source {
	case certManager:
		return mistaken("the CA is that of cert-manager's %s; rotate it there", i.config.issuer)
	case acmeServer:
		return mistaken("the CA is that of the ACME server, which rotates it")
	case importedCA:
		return mistaken("the CA is imported; put its successor in the secret with juju update-secret")
	}
	asked, err := i.readRotation(ctx, action)
	if err != nil {
		return err
	}
	if err := i.ownCA().RollOver(ctx, asked); err != nil {
		return err
	}
	if err := i.serve(ctx); err != nil {
		return err
	}
	successor := cmp.Or(i.state.CA.Next, i.state.CA.Current)
	return action.SetResults(ctx, struct {
		Certificate string `json:"ca-certificate"`
		SignsFrom   string `json:"signs-from"`
	}{pki.EncodeCertificates(successor.Root.Certificate), words.Time(cmp.Or(successor.From, i.Now))})
}

func (i *issuer) readRotation(ctx context.Context, action *juju.Action) (*localca.Rotation, error) {
	var params struct {
		Delay       string `json:"delay"`
		DistrustOld bool   `json:"distrust-old"`
	}
	if err := action.Params(ctx, &params); err != nil {
		return nil, err
	}
	if params.Delay == "" {
		delay, err := i.notice(ctx)
		return &localca.Rotation{Delay: delay, DistrustOld: params.DistrustOld}, err
	}
	delay, err := duration.Parse(params.Delay)
	switch {
	case err != nil:
		return nil, mistaken("delay: %v", err)
	case delay > 0 && params.DistrustOld:
		return nil, mistaken("distrust-old switches at once; leave out delay")
	}
	return &localca.Rotation{Delay: delay, DistrustOld: params.DistrustOld}, nil
}
