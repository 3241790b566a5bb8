package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// fetchTimeout is far more than a request takes on a busy machine, and leaves a
// wait the time to try again.
const fetchTimeout = 2 * time.Minute

// Site is a host name behind a gateway. The name is never looked up: every
// connection goes to Address, and ports 80 and 443 stand for the site's own.
type Site struct {
	Host, Address       string
	HTTPPort, HTTPSPort int
}

// Page is a gateway's answer.
type Page struct {
	Status   int
	Location string
	Body     string
	// Certificate is the verified leaf, or nil over plain HTTP.
	Certificate *x509.Certificate
}

// String gives the status with the redirect's target or the body.
func (p Page) String() string {
	if p.Location != "" {
		return fmt.Sprintf("%d %s", p.Status, p.Location)
	}
	return fmt.Sprintf("%d %s", p.Status, p.Body)
}

// HTTP returns the plain URL of a path.
func (s Site) HTTP(path string) string {
	return "http://" + net.JoinHostPort(s.Host, strconv.Itoa(s.HTTPPort)) + path
}

// HTTPS returns the secure URL of a path.
func (s Site) HTTPS(path string) string {
	return "https://" + net.JoinHostPort(s.Host, strconv.Itoa(s.HTTPSPort)) + path
}

// Fetch gets a URL on a new connection, trusting only the certificates in
// caPEM. It follows no redirect and retries nothing.
func (s Site) Fetch(ctx context.Context, url string, caPEM []byte) (Page, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	roots := x509.NewCertPool()
	trusted := roots.AppendCertsFromPEM(caPEM)
	if !trusted && strings.HasPrefix(url, "https:") {
		return Page{}, errors.New("no CA certificate to verify the site with")
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			switch port {
			case "80":
				port = strconv.Itoa(s.HTTPPort)
			case "443":
				port = strconv.Itoa(s.HTTPSPort)
			}
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(s.Address, port))
		},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Page{}, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	page := Page{Status: response.StatusCode, Location: response.Header.Get("Location"), Body: strings.TrimSpace(string(body))}
	if response.TLS != nil {
		page.Certificate = response.TLS.PeerCertificates[0]
	}
	return page, err
}

// Await fetches a URL until the page, as its String method gives it, is want.
func (s Site) Await(ctx context.Context, url string, caPEM []byte, want string) (Page, error) {
	var page Page
	err := Eventually(ctx, func(ctx context.Context) (err error) {
		page, err = s.fetchWanted(ctx, url, caPEM, want)
		return err
	})
	return page, err
}

// fetchWanted is Fetch, but fails on any other page than want.
func (s Site) fetchWanted(ctx context.Context, url string, caPEM []byte, want string) (Page, error) {
	page, err := s.Fetch(ctx, url, caPEM)
	if err == nil && page.String() != want {
		err = fmt.Errorf("%s answers %q, want %q", url, page, want)
	}
	return page, err
}
