// Package probe visits the gateway as a client would. Only the action
// check-gateway uses it: no hook dials the gateway.
package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const (
	timeout     = 10 * time.Second
	concurrency = 16
)

// Target is one host, and how the gateway should answer it.
type Target struct {
	Host string
	// HTTP and HTTPS are the addresses to dial, each empty if its port is closed.
	HTTP, HTTPS string
	// Redirects is whether plain HTTP should only send clients to HTTPS.
	Redirects bool
	// Paths are those of the host's routes.
	Paths []string
	// Unrouted says why no application is behind the host, if none is.
	Unrouted string
	// Stored is the chain in the host's Secret, and Authorities its CAs.
	Stored      pki.Chain
	Authorities []*x509.Certificate
}

// Report is what a visit found, in the operator's words.
type Report struct {
	Host     string `json:"host"`
	Served   string `json:"served,omitempty"`
	Verifies string `json:"verifies,omitempty"`
	HTTPS    string `json:"https,omitempty"`
	HTTP     string `json:"http,omitempty"`
	// NotReached lists what was left unanswered when time ran out.
	NotReached string `json:"not-reached,omitempty"`
	// Problems is empty if clients are served.
	Problems []string `json:"-"`

	missed []string
}

// Visit checks the targets, several at a time, until ctx ends. It looks up no
// host's name, goes through no proxy and follows no redirect.
func Visit(ctx context.Context, targets []Target, now time.Time) []Report {
	reports := make([]Report, len(targets))
	var visits sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	for i, target := range targets {
		slots <- struct{}{}
		visits.Go(func() {
			reports[i] = target.visit(ctx, now)
			<-slots
		})
	}
	visits.Wait()
	return reports
}

func (r *Report) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

func (t Target) visit(ctx context.Context, now time.Time) Report {
	report := Report{Host: t.Host}
	if t.HTTPS != "" {
		t.visitHTTPS(ctx, &report, now)
	}
	if t.HTTP != "" {
		t.visitHTTP(ctx, &report)
	}
	switch {
	case t.HTTPS != "":
	case t.Redirects:
		report.HTTPS = "off"
		report.problem("it has no certificate, and plain HTTP is off")
	case t.HTTP == "":
		report.HTTP = "not checked"
	}
	if t.Unrouted != "" {
		report.problem("%s", t.Unrouted)
	}
	if len(report.missed) > 0 {
		report.NotReached = strings.Join(report.missed, ", ")
		report.problem("time ran out before it answered for %s", words.List(report.missed))
	}
	return report
}

func (t Target) visitHTTPS(ctx context.Context, report *Report, now time.Time) {
	served, wantsClientCertificate, err := t.handshake(ctx)
	if len(served) == 0 && ctx.Err() != nil {
		report.missed = append(report.missed, "HTTPS")
		return
	}
	if len(served) == 0 {
		report.HTTPS = "no handshake: " + err.Error()
		report.problem("no TLS handshake at %s (%v)", t.HTTPS, err)
		return
	}
	t.compare(report, served)
	t.verify(report, served, now)
	if wantsClientCertificate && err == nil {
		err = t.get(ctx, "https", "/").err
	}
	if wantsClientCertificate && err != nil && ctx.Err() == nil {
		report.HTTPS = "a client certificate is required"
		return
	}
	report.HTTPS = t.getPaths(ctx, report, "https")
}

// handshake returns the served chain even if the server then refuses the client.
func (t Target) handshake(ctx context.Context) (served pki.Chain, wantsClientCertificate bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	config := t.tlsConfig()
	config.VerifyConnection = func(state tls.ConnectionState) error {
		served = state.PeerCertificates
		return nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		wantsClientCertificate = true
		return &tls.Certificate{}, nil
	}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", t.HTTPS)
	if err == nil {
		_ = conn.Close() // all has been learned
	}
	return served, wantsClientCertificate, err
}

func (t Target) tlsConfig() *tls.Config {
	return &tls.Config{ServerName: t.Host, InsecureSkipVerify: true} //nolint:gosec // verify does it, and reports why not
}

func (t Target) compare(report *Report, served pki.Chain) {
	leaf := served.Leaf()
	switch {
	case served.Equal(t.Stored):
		report.Served = "the stored certificate, serial " + leaf.SerialNumber.Text(16)
	case leaf.Equal(t.Stored.Leaf()):
		report.Served = "the stored certificate with another chain, serial " + leaf.SerialNumber.Text(16)
	default:
		report.Served = fmt.Sprintf("another certificate, for %s from %s, serial %x, valid until %s",
			words.Names(pki.CertificateNames(leaf)), leaf.Issuer, leaf.SerialNumber, words.Time(leaf.NotAfter))
		report.problem("the gateway serves another certificate than the stored one")
	}
}

func (t Target) verify(report *Report, served pki.Chain, now time.Time) {
	options := x509.VerifyOptions{DNSName: t.Host, CurrentTime: now, Intermediates: poolOf(served[1:])}
	if _, err := served.Leaf().Verify(options); err == nil {
		report.Verifies = "yes, with the system's roots"
		return
	}
	options.Roots = poolOf(t.Authorities)
	chains, err := served.Leaf().Verify(options)
	if err != nil {
		report.Verifies = "no: " + err.Error()
		report.problem("its certificate does not verify (%v)", err)
		return
	}
	report.Verifies = "yes, for clients that trust " + pki.Chain(chains[0]).Top().Subject.String()
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

func (t Target) visitHTTP(ctx context.Context, report *Report) {
	if !t.Redirects {
		report.HTTP = t.getPaths(ctx, report, "http")
		return
	}
	a := t.get(ctx, "http", "/")
	if a.err != nil && ctx.Err() != nil {
		report.missed = append(report.missed, "HTTP /")
		return
	}
	report.HTTP = a.String()
	// An authentication service answers before the redirect does.
	refused := a.status == http.StatusUnauthorized || a.status == http.StatusForbidden
	if a.location == "" && !refused {
		report.problem("HTTP does not redirect (%s)", a)
	}
}

// getPaths cannot tell the gateway's 404 from an application's, so only an error
// or a 5xx is a problem.
func (t Target) getPaths(ctx context.Context, report *Report, scheme string) string {
	paths := t.Paths
	if len(paths) == 0 {
		paths = []string{"/"}
	}
	var lines []string
	for _, path := range paths {
		a := t.get(ctx, scheme, path)
		if a.err != nil && ctx.Err() != nil {
			report.missed = append(report.missed, strings.ToUpper(scheme)+" "+path)
			continue
		}
		lines = append(lines, a.String())
		if a.err != nil || a.status >= http.StatusInternalServerError {
			report.problem("%s %s", strings.ToUpper(scheme), a)
		}
		if a.undialled() {
			break // no other path would fare better
		}
	}
	return strings.Join(lines, "\n")
}

// answer is the outcome of one request.
type answer struct {
	path, location string
	status         int
	err            error
}

func (a answer) undialled() bool {
	failure, ok := errors.AsType[*net.OpError](a.err)
	return ok && failure.Op == "dial"
}

func (a answer) String() string {
	if a.err != nil {
		return fmt.Sprintf("%s fails: %v", a.path, a.err)
	}
	parts := []string{a.path, "answers", fmt.Sprint(a.status), http.StatusText(a.status)}
	if a.location != "" {
		parts = append(parts, fmt.Sprintf("to %.200s", a.location))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func (t Target) get(ctx context.Context, scheme, path string) answer {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	address, host := t.HTTP, t.Host
	if scheme == "https" {
		address = t.HTTPS
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, (&url.URL{Scheme: scheme, Host: address}).String()+path, nil)
	if err != nil {
		return answer{path: path, err: err}
	}
	request.Host = host
	request.Header.Set("User-Agent", "gateway-tls check-gateway")
	response, err := (&http.Transport{TLSClientConfig: t.tlsConfig(), DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return answer{path: path, err: err}
	}
	defer response.Body.Close()
	// The query of a redirect to a login page can hold a token.
	location, _, _ := strings.Cut(response.Header.Get("Location"), "?")
	return answer{path: path, status: response.StatusCode, location: location}
}
