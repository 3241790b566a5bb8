package acme

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"time"

	"github.com/go-acme/lego/v5/acme"
	"github.com/go-acme/lego/v5/acme/api"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/backoff"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// How often the CA is asked when to renew, if it does not say, and the bounds on
// what it may say (RFC 9773, 4.3).
const (
	usualCheck   = 6 * time.Hour
	soonestCheck = time.Minute
	latestCheck  = duration.Day
)

// isOurs reports whether the request's certificate came from this server.
func isOurs(r *backend.Request) bool {
	return r.Chain != nil && r.History.RenewalInfo.Serial == backend.Serial(r.Chain)
}

// isSuggested reports whether the CA's window for replacing r's certificate has opened.
func isSuggested(r *backend.Request, now time.Time) bool {
	return r != nil && !r.History.RenewalInfo.Opens.IsZero() && !now.Before(r.History.RenewalInfo.Opens)
}

// noteReceipt starts the renewal information for a new certificate.
func (b *Backend) noteReceipt(r *backend.Request, chain pki.Chain) {
	before, now := r.History.RenewalInfo, b.Hook.Now().UTC()
	if before.Serial == backend.Serial(chain) {
		return
	}
	r.History.RenewalInfo = backend.RenewalInfo{Serial: backend.Serial(chain), Received: now, CheckAt: now}
	if before.Serial != "" && now.Sub(before.Received) < 2*duration.Day {
		r.History.RenewalInfo.Hasty = before.Hasty + 1
	}
	b.Hook.WakeAt(now)
}

// checkRenewals asks the CA about each certificate whose check is due. The
// relation cannot carry its suggestion, so the standing request is ordered again.
func (b *Backend) checkRenewals(ctx context.Context, requests []*backend.Request) error {
	for _, r := range requests {
		info := &r.History.RenewalInfo
		if _, notAfter := r.Chain.Validity(); r.Held || r.Revoked || !isOurs(r) || !r.Current(b.Now) || !b.Now.Before(notAfter) {
			continue
		}
		if !b.Now.Before(info.CheckAt) {
			if err := b.checkRenewal(ctx, r); err != nil {
				return err
			}
		}
		b.Hook.WakeAt(info.CheckAt)
	}
	return nil
}

func (b *Backend) checkRenewal(ctx context.Context, r *backend.Request) error {
	if err := b.ready(ctx); err != nil {
		return err
	}
	info, now := &r.History.RenewalInfo, b.Hook.Now().UTC()
	id, _ := api.MakeARICertID(r.Chain.Leaf()) // it fails only without a leaf
	answer, err := b.client.Certificates.GetRenewalInfo(ctx, id)
	wait := cmp.Or(b.client.retryAfter(), now.Add(usualCheck)).Sub(now)
	if err != nil && !errors.Is(err, api.ErrNoARI) {
		if _, stop := b.failed(err); stop != nil {
			return stop
		}
	}
	info.CheckAt, b.account.Pause = now.Add(min(max(wait, soonestCheck), latestCheck)), Pause{}
	if err != nil || !answer.SuggestedWindow.End.After(answer.SuggestedWindow.Start) {
		return nil //nolint:nilerr // the requirer renews by the dates in any case
	}
	at := renewalTime(answer.SuggestedWindow, *info, r.Chain)
	if answer.ExplanationURL != "" && !at.Equal(r.History.RenewAt) {
		b.Hook.Log.WarnContext(ctx, "the CA has moved a renewal", "names", namesOf(r.CSR).short(), "at", words.Time(at), "why", backend.Quote(answer.ExplanationURL))
	}
	info.Opens, r.History.RenewAt = answer.SuggestedWindow.Start.UTC(), at
	b.Hook.WakeAt(at)
	return nil
}

// renewalTime picks a moment in the window by the serial number, so that it is
// spread evenly and yet the same in every hook. A CA that wants each certificate
// replaced at once is obeyed at growing intervals.
func renewalTime(window acme.Window, info backend.RenewalInfo, chain pki.Chain) time.Time {
	_, notAfter := chain.Validity()
	life, position := notAfter.Sub(info.Received), sha256.Sum256([]byte(info.Serial))[0]
	at := window.Start.Add(window.End.Sub(window.Start) / 256 * time.Duration(position))
	if info.Hasty > 0 {
		at = times.Later(at, info.Received.Add(min(backoff.Costly(info.Hasty-1), life/2)))
	}
	if latest := notAfter.Add(-life / 10); at.After(latest) {
		at = latest
	}
	return at.UTC().Truncate(time.Second)
}

// Revoke has the CA revoke a certificate that this account ordered.
func (b *Backend) Revoke(ctx context.Context, chain pki.Chain) error {
	defer b.close()
	if _, err := b.Open(ctx); err != nil {
		return err
	}
	if err := b.signIn(ctx); err != nil {
		return err
	}
	if err := b.ready(ctx); err != nil {
		return err
	}
	err := b.client.Certificates.Revoke(ctx, acme.RevokeCertMessage{Certificate: base64.RawURLEncoding.EncodeToString(chain.Leaf().Raw)})
	if err == nil {
		return nil
	}
	if f := b.client.classify(err); f.problem != acme.AlreadyRevokedErrorType {
		return errors.New(f.words)
	}
	return nil
}
