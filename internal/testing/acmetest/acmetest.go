// Package acmetest runs Pebble, the test CA of Let's Encrypt, and its DNS server
// inside the calling process. Both listen on loopback. Whatever is ordered, the
// CA's challenges reach only the one loopback port that it is given.
package acmetest

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"time"

	"github.com/letsencrypt/challtestsrv"
	"github.com/letsencrypt/pebble/v2/acme"
	"github.com/letsencrypt/pebble/v2/ca"
	"github.com/letsencrypt/pebble/v2/db"
	"github.com/letsencrypt/pebble/v2/va"
	"github.com/letsencrypt/pebble/v2/wfe"

	"github.com/gateway-tls/gateway-tls/internal/testing/loopback"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// The starts of the paths that Pebble serves, for an [Options.Wrap].
const (
	NewAccountPath  = "/sign-me-up"
	NewOrderPath    = "/order-plz"
	ChallengePath   = "/chalZ/"
	FinalizePath    = "/finalize-order/"
	RenewalInfoPath = "/draft-ietf-acme-ari-03/renewalInfo/"
)

// Options adjusts a [CA]. Only HTTPPort is required.
type Options struct {
	// HTTPPort stands in for port 80, where HTTP-01 challenges are validated. A
	// redirect from there fails the challenge.
	HTTPPort int
	// Profiles gives each profile's lifetime. Pebble picks one at random for an
	// order that names none. The default is "classic" alone, of 90 days.
	Profiles map[string]time.Duration
	// EAB, if not empty, makes external account binding required. It holds the
	// base64url HMAC keys by their identifiers.
	EAB map[string]string
	// Blocked lists the domains that the CA refuses.
	Blocked []string
	// CAAIdentity is the name that the directory gives the CA.
	CAAIdentity string
	// Synchronous holds back the answer to a challenge or a finalization until
	// the CA has finished it, for a client whose clock is simulated.
	Synchronous bool
	// Wrap, if set, stands in front of the CA to watch or disturb its traffic.
	Wrap func(http.Handler) http.Handler
}

// CA is a running test CA.
type CA struct {
	// Directory is the URL for an ACME client.
	Directory string
	// ServerRoot is the PEM root of the directory's own HTTPS.
	ServerRoot string
	// Root is the root of what the CA issues. It is new at each start.
	Root *x509.Certificate

	store  *db.MemoryStore
	server *httptest.Server
	relay  *httptest.Server
	dns    *challtestsrv.ChallSrv
}

// Start starts a CA. Pebble takes some settings only from the environment, so
// this sets three PEBBLE_ variables to turn its randomness off.
func Start(ctx context.Context, options Options) (*CA, error) {
	for name, value := range map[string]string{"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_AUTHZREUSE": "0", "PEBBLE_WFE_NONCEREJECT": "0"} {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	store, err := newStore(options)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	dns, resolver, err := startDNS(ctx, quiet)
	if err != nil {
		return nil, err
	}
	signer := ca.New(quiet, store, "", "ecdsa", 0, 1, profiles(options.Profiles))
	relay := httptest.NewServer(challengeRelay(options.HTTPPort, quiet))
	relayPort := relay.Listener.Addr().(*net.TCPAddr).Port
	// The second port is for TLS-ALPN-01, which no client here chooses.
	validator := va.New(quiet, relayPort, relayPort, true, resolver, store)
	front := wfe.New(quiet, store, validator, signer, strings.Fields(options.CAAIdentity), true, len(options.EAB) > 0, 0, 0)

	c := &CA{Root: signer.GetRootCert(0).Cert, store: store, relay: relay, dns: dns}
	handler := refuseOtherAddresses(front.Handler())
	if options.Synchronous {
		handler = c.synchronous(handler)
	}
	if options.Wrap != nil {
		handler = options.Wrap(handler)
	}
	c.server = httptest.NewUnstartedServer(handler)
	c.server.Config.ErrorLog = quiet
	c.server.StartTLS()
	c.Directory, c.ServerRoot = c.server.URL+wfe.DirectoryPath, pki.EncodeCertificates(c.server.Certificate())
	return c, nil
}

// Close stops the CA's servers.
func (c *CA) Close() {
	c.server.Close()
	c.relay.Close()
	c.dns.Shutdown()
}

// SuggestRenewal sets the window in the renewal information of a certificate.
func (c *CA) SuggestRenewal(leaf *x509.Certificate, start, end time.Time) error {
	info, err := json.Marshal(map[string]map[string]time.Time{"suggestedWindow": {"start": start, "end": end}})
	if err != nil {
		return err
	}
	return c.store.SetARIResponse(leaf.SerialNumber, string(info))
}

// Revoked reports whether the CA has revoked a certificate.
func (c *CA) Revoked(leaf *x509.Certificate) bool {
	return c.store.GetRevokedCertificateBySerial(leaf.SerialNumber) != nil
}

func newStore(options Options) (*db.MemoryStore, error) {
	store := db.NewMemoryStore()
	for id, key := range options.EAB {
		if err := store.AddExternalAccountKeyByID(id, key); err != nil {
			return nil, err
		}
	}
	for _, domain := range options.Blocked {
		if err := store.AddBlockedDomain(domain); err != nil {
			return nil, err
		}
	}
	return store, nil
}

func profiles(lifetimes map[string]time.Duration) map[string]ca.Profile {
	if len(lifetimes) == 0 {
		lifetimes = map[string]time.Duration{"classic": 90 * 24 * time.Hour}
	}
	all := map[string]ca.Profile{}
	for name, lifetime := range lifetimes {
		all[name] = ca.Profile{Description: lifetime.String(), ValidityPeriod: uint64(lifetime.Seconds())}
	}
	return all
}

func startDNS(ctx context.Context, logger *log.Logger) (server *challtestsrv.ChallSrv, address string, err error) {
	port, err := loopback.Reserve()
	if err != nil {
		return nil, "", err
	}
	defer port.Release()
	if server, err = challtestsrv.New(challtestsrv.Config{Log: logger, DNSAddrs: []string{port.Address()}}); err != nil {
		return nil, "", err
	}
	server.SetDefaultDNSIPv4(ownAddress)
	server.SetDefaultDNSIPv6("")
	server.Run()
	// Pebble asks over TCP alone.
	err = await(ctx, func() bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", port.Address())
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		server.Shutdown()
		return nil, "", fmt.Errorf("the test CA's DNS server did not start: %w", err)
	}
	return server, port.Address(), nil
}

// synchronous relies on net/http, which buffers a short answer until its handler
// returns.
func (c *CA) synchronous(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, id := path.Split(r.URL.Path)
		next.ServeHTTP(w, r)
		// If the client has gone, there is nobody left to wait for.
		switch folder {
		case ChallengePath:
			_ = await(r.Context(), func() bool { return !c.validating(id) })
		case FinalizePath:
			_ = await(r.Context(), func() bool { return !c.signing(id) })
		}
	})
}

func (c *CA) validating(id string) bool {
	challenge := c.store.GetChallengeByID(id)
	if challenge == nil {
		return false
	}
	challenge.RLock()
	started, authorization := challenge.Status != acme.StatusPending, challenge.Authz
	challenge.RUnlock()
	authorization.RLock()
	defer authorization.RUnlock()
	return started && authorization.Status == acme.StatusPending
}

func (c *CA) signing(id string) bool {
	order := c.store.GetOrderByID(id)
	if order == nil {
		return false
	}
	order.RLock()
	started, certificate := order.BeganProcessing, order.CertificateObject
	order.RUnlock()
	if !started || certificate == nil {
		return started
	}
	_, err := c.store.GetOrderByIssuedSerial(certificate.ID)
	return err != nil
}

func await(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}
