// Package tlscerts is both sides of the tls-certificates interface. It works
// with every generation of the Python libraries from v1 on.
//
// A charm that needs a certificate calls [Requirer.Sync] in every hook and uses
// what comes back. Sync makes keys, files requests, verifies answers, renews,
// backs off from a provider that misbehaves, and deletes the key when the
// relation is removed:
//
//	certs, err := tlscerts.Requirer{Endpoint: "certificates"}.Sync(ctx, h,
//		tlscerts.Request{Names: pki.MustParseNames("shop.example.com")})
//	if err != nil {
//		return err
//	}
//	h.Report(certs.Statuses()...)
//	if state, ok := certs.Best(""); ok {
//		serve(state.Pair)
//	}
//
// A charm may pass many requests, and direct each to one provider. Each is
// renewed, retried and removed alone, and costs a settled hook one call.
//
// Each request has a new key, in a Juju secret of its own. The pair in use
// stays until its successor has been verified and committed.
//
// A charm that signs certificates uses [Provider].
package tlscerts
